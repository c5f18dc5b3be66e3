"""Pictures of pages, and OCR."""
