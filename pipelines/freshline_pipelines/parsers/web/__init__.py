"""The parts of reading HTML."""
