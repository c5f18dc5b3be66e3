"""The markup that documentation generators add to Markdown and reStructuredText, read as their pages show it."""
