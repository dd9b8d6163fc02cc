"""How rows and columns stand for baskets."""
