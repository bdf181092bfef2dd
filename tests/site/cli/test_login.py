from django.utils import timezone

from profiles_app.access import credentials
from profiles_app.models import SignInLink


def test_the_last_line_is_a_link_to_the_running_server(installation):
    server = installation.serve()
    link = installation.run("login").stdout.splitlines()[-1]
    assert link.startswith(server.url)
    assert server.call(link.removeprefix(server.url))[0] == 302


def test_an_unknown_user_gets_the_known_ones(installation):
    result = installation.run("login", "nobody")
    assert result.returncode == 1
    assert "Known operators: operator" in result.stderr


def test_a_link_signs_its_user_in(client, django_user_model):
    django_user_model.objects.create_user("viewer", is_staff=True)
    page = client.get(f"/login/{credentials.create_sign_in_link('viewer')}", follow=True)
    assert page.context["user"].username == "viewer"


def test_an_old_link_does_not(client, db):
    secret = credentials.create_sign_in_link()
    SignInLink.objects.update(expires_at=timezone.now())
    assert client.get(f"/login/{secret}").status_code == 403
