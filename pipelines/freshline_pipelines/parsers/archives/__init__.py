"""What Office and OpenDocument files of every kind share: they are zip archives of XML."""
