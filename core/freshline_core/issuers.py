"""Identity providers that sign tokens for anyone who has an account, or for any audience that is asked for."""

from urllib.parse import urlsplit

_OF_ANY = ("sub", "azp", "email", "groups")
_PERSONAL_MICROSOFT = "9188040d-6c67-4c5b-b112-36a304b66dad"

_PUBLIC: dict[str, tuple[str, ...]] = {
    "accounts.google.com": ("hd",),
    "token.actions.githubusercontent.com": ("repository_owner_id", "repository_owner", "repository_id", "repository"),
    "gitlab.com": ("namespace_id", "namespace_path", "project_id", "project_path", "groups_direct"),
    "app.terraform.io": ("terraform_organization_id", "terraform_organization_name"),
    "agent.buildkite.com": ("organization_id", "organization_slug"),
    "oidc.vercel.com": ("owner_id", "owner", "project_id"),
    "slack.com": ("https://slack.com/team_id",),
    f"login.microsoftonline.com/{_PERSONAL_MICROSOFT}/v2.0": ("oid",),
    f"sts.windows.net/{_PERSONAL_MICROSOFT}": ("oid",),
} | dict.fromkeys(
    (
        *("login.live.com", "appleid.apple.com", "www.facebook.com", "www.linkedin.com/oauth", "api.login.yahoo.com"),
        *("login.salesforce.com", "id.twitch.tv/oauth2", "huggingface.co", "orcid.org", "codeberg.org"),
        *("oauth2.sigstore.dev/auth", "api.pulumi.com/oidc"),
    ),
    (),
)


def identifying_claims(issuer: str) -> tuple[str, ...]:
    """Those by which a public issuer's tokens can be told from a stranger's. None, for any other issuer."""
    parts = urlsplit(issuer.lower())
    own = _PUBLIC.get(f"{(parts.hostname or '').rstrip('.')}{parts.path.rstrip('/')}")
    return () if own is None else (*own, *_OF_ANY)
