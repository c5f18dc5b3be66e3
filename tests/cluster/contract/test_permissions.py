from tests.core.test_permissions import *  # noqa: F403
