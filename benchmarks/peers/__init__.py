"""The peers and the floors. Each runs in a process of its own, and never while the service does."""

from typing import Any

ON_CPU: dict[str, Any] = {"device": "cpu", "model_kwargs": {"dtype": "float32"}}
"""For sentence-transformers. It would keep weights that are stored as bfloat16, in which a CPU is far slower."""
