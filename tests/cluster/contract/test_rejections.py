from tests.core.test_rejections import *  # noqa: F403
