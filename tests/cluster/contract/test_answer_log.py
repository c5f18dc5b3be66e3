from tests.core.test_answer_log import *  # noqa: F403
