# Any model that an Ollama server has, through its native API.
_target_: engine.models.ollama.Ollama
name: ???  # as `ollama list` shows it
base_url: null  # null takes OLLAMA_HOST, or else this machine's port 11434
temperature: 0.3
window: 8192  # sent as num_ctx; a longer prompt is refused, never cut
max_tokens: 1024  # the longest reply
think: null  # true, false, low, medium, high or max; null leaves it to Ollama, which turns it on where it can
options: {}  # further Ollama options: +model.options.top_p=0.9; one that it would ignore is refused
headers: {}  # further request headers: +model.headers.X-Team=search
headers_env: {}  # those that hold a secret, each with its variable: +model.headers_env.Authorization=MY_TOKEN
concurrency: 1  # calls in flight; models on one server share the lowest of their limits
timeout_seconds: 1800  # for one call
retries: 4  # further tries after a fault that may pass
backoff_seconds: 0.5  # the first pause before one; each further pause doubles
max_backoff_seconds: 30  # the longest pause, whatever Retry-After asks for
usd_per_million_in: 0  # a price makes the model need allow_paid=true
usd_per_million_out: 0
