"""The blocks that every reader gives, and the Markdown that is made of them."""
