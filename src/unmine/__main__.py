"""`python -m unmine`."""

from unmine.cli import main

if __name__ == "__main__":
    main()
