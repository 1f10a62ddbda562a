"""Django OAuth Toolkit as an OpenID Connect provider on loopback: `python identity_provider.py` prints its issuer.

It stands behind a proxy's header, as at a company: `Remote-User` signs a user in. `POST /admin` changes its settings.
"""

import json
from wsgiref.simple_server import WSGIRequestHandler, make_server

import django
from django.conf import settings
from jwcrypto.jwk import JWK

GROUPS = {"ann": [], "bo": ["manager"]}
CLIENTS = ("expenses", "payroll")


def new_key():
    return JWK.generate(kty="RSA", size=2048).export_to_pem(private_key=True, password=None).decode()


settings.configure(
    SECRET_KEY="only for tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
    MIGRATION_MODULES=dict.fromkeys(["auth", "contenttypes", "oauth2_provider"]),
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    MIDDLEWARE=[f"{__name__}.remote_user"],
    OAUTH2_PROVIDER={
        "OIDC_ENABLED": True,
        "OIDC_RSA_PRIVATE_KEY": new_key(),
        "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
        "SCOPES": {"openid": "Sign in"},
    },
)
django.setup()

from django.contrib.auth.models import AnonymousUser, User  # noqa: E402
from django.core.handlers.wsgi import WSGIHandler  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.urls import include, path  # noqa: E402
from oauth2_provider.models import Application  # noqa: E402
from oauth2_provider.oauth2_validators import OAuth2Validator  # noqa: E402
from oauth2_provider.settings import oauth2_settings  # noqa: E402


class Validator(OAuth2Validator):
    oidc_claim_scope = None

    def get_additional_claims(self, request):
        return {"https://example.org/groups": GROUPS[request.user.username]}


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


def remote_user(respond):
    def middleware(request):
        request.user = User.objects.filter(username=request.headers.get("Remote-User")).first() or AnonymousUser()
        return respond(request)

    return middleware


def admin(request):
    wanted = json.loads(request.body)
    if "lifetime" in wanted:
        oauth2_settings.ID_TOKEN_EXPIRE_SECONDS = wanted["lifetime"]
    if "keep_old_key" in wanted:
        old, oauth2_settings.OIDC_RSA_PRIVATE_KEY = oauth2_settings.OIDC_RSA_PRIVATE_KEY, new_key()
        oauth2_settings.OIDC_RSA_PRIVATE_KEYS_INACTIVE = [old] if wanted["keep_old_key"] else []
    return HttpResponse()


urlpatterns = [path("o/", include("oauth2_provider.urls")), path("admin", admin)]

if __name__ == "__main__":
    call_command("migrate", run_syncdb=True, verbosity=0)
    for name in GROUPS:
        User.objects.create(username=name, last_login="2020-01-01T00:00Z")
    for name in CLIENTS:
        Application.objects.create(
            client_id=name,
            client_type="public",
            authorization_grant_type="authorization-code",
            redirect_uris="http://127.0.0.1/back",
            algorithm="RS256",
            skip_authorization=True,
            hash_client_secret=False,
        )
    with make_server("127.0.0.1", 0, WSGIHandler(), handler_class=Quiet) as server:
        print(f"http://127.0.0.1:{server.server_port}/o", flush=True)
        server.serve_forever()
