"""The servers and services that Forge knows by name. All of them speak OpenAI's chat protocol."""

from dataclasses import dataclass

from .protocol import CLIENT

EMBEDDED = "embedded"
COMPATIBLE = "openai-compatible"


@dataclass(frozen=True)
class Provider:
    url: str
    key_variable: str = ""
    """Empty for a server on the user's own machine."""
    prices: str = ""
    """The provider's id in the `genai-prices` table, where it is listed."""
    quick: str = ""
    strong: str = ""
    unsupported: tuple[str, ...] = ()
    """Options that it is known to refuse or to ignore."""


LOCAL = {
    "ollama": Provider("http://127.0.0.1:11434/v1"),
    "lmstudio": Provider("http://127.0.0.1:1234/v1"),
    "llamacpp": Provider("http://127.0.0.1:8080/v1"),
    "vllm": Provider("http://127.0.0.1:8000/v1"),
}
HOSTED = {
    "openai": Provider(
        "https://api.openai.com/v1", "OPENAI_API_KEY", "openai", "gpt-6-luna", "gpt-6.2-sol", ("max_tokens",)
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "anthropic",
        "claude-haiku-5-5",
        "claude-opus-5-5",
        ("response_format",),
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "google",
        "gemini-3.5-flash-lite",
        "gemini-3.8-flash",
        ("seed",),
    ),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY", "x-ai", "grok-4.3", "grok-4.7"),
    "deepseek": Provider(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        "deepseek",
        "deepseek-flash",
        "deepseek-v4-pro",
        ("response_format",),
    ),
    "qwen": Provider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "",
        "qwen3.8-flash",
        "qwen3.8-max",
    ),
    "groq": Provider(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        "groq",
        "openai/gpt-oss-20b",
        "openai/gpt-oss-120b",
        ("response_format",),
    ),
    "minimax": Provider("https://api.minimax.io/v1", "MINIMAX_API_KEY", "minimax", "MiniMax-M2.7", "MiniMax-M3"),
}
NAMES = (EMBEDDED, COMPATIBLE, CLIENT, *LOCAL, *HOSTED)
