from tests.core.test_backups import *  # noqa: F403
