"""Choose the provider and the model. Only the SDK in use is imported: each is slow to load."""

from collections.abc import Mapping

from guidance_core.client import ClientError, check_url
from guidance_core.lib.errors import Refused
from host_app.loop.models.base import ANTHROPIC, OPENAI, Model, Provider

__all__ = ["Model", "choose", "connect"]


def choose(name: str, env: Mapping[str, str]) -> tuple[Provider, str]:
    prefix, _, rest = name.partition("/")
    ready = [provider for provider in (ANTHROPIC, OPENAI) if provider.is_set_up(env)]
    if named := {ANTHROPIC.name: ANTHROPIC, OPENAI.name: OPENAI}.get(prefix):
        provider, name = named, rest
    elif name.startswith("claude-"):
        provider = ANTHROPIC
    elif not ready:
        raise Refused(
            "The loop has no model key. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, "
            "or OPENAI_BASE_URL for a local server."
        )
    elif name:
        # Anthropic's own API has only claude-* models, so OpenAI comes first here.
        provider = ready[-1]
    else:
        provider = next((keyed for keyed in ready if keyed.has_key(env)), ready[-1])
    if provider not in ready:
        raise Refused(
            f"{provider.keys[0]} is not set. Set it, or {provider.url_variable} for a local server."
        )
    return provider, name or provider.default_model


def connect(name: str, effort: str, env: Mapping[str, str]) -> Model:
    provider, model_id = choose(name, env)
    try:
        check_url(provider.url(env))
    except ClientError:
        raise Refused(
            f"{provider.url_variable} is not an address. Give one like http://127.0.0.1:8080."
        ) from None
    if provider is ANTHROPIC:
        from host_app.loop.models.messages import Messages

        return Messages(provider, model_id, effort, env)
    from host_app.loop.models.chat_completions import ChatCompletions

    return ChatCompletions(provider, model_id, effort, env)
