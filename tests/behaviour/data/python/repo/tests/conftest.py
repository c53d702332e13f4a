import pytest


@pytest.fixture
def ada():
    import user_service

    user_service.reset()
    return user_service.create_user("Ada", "ada@example.com", "analytical-1843")
