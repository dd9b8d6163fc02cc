"""`unmine serve`."""


def serve(*, port: int = 0, max_upload: int = 1000) -> None:
    """Start the workbench, a web page on this computer, and print its address.

    Parameters
    ----------
    port
        The port to listen on; 0 takes any that is free.
    max_upload
        The largest file that it accepts, in megabytes.
    """
    from unmine.web.server import run_server

    run_server(port, max_upload, _announce)


def _announce(address: str) -> None:
    print(f"Open the workbench at {address}")
    print("Keep that address private. Ctrl-C stops the workbench and deletes its files.", flush=True)
