from tests.support.release import release  # noqa: F401
