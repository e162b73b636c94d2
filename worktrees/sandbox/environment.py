"""This module chooses the environment variables and package stores that commands get."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from worktrees.sandbox.options import SandboxOptions

_INHERITED = (
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT"),
    *("PYENV_ROOT", "PYENV_VERSION", "RBENV_ROOT", "ASDF_DATA_DIR", "NVM_DIR", "LD_LIBRARY_PATH"),
    *("RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME", "GOPATH", "GOMODCACHE"),
)
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"),
)
_NETWORK = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "NPM_CONFIG_REGISTRY", "GOPROXY"),
)
_FIXED = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    # Bytecode is trusted by size and second, so a quick edit would run the old code.
    "PYTHONDONTWRITEBYTECODE": "1",
    # Otherwise .NET maps a file of terabytes, which the limit on file size refuses.
    "DOTNET_EnableWriteXorExecute": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
OFFLINE = {
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "PIP_RETRIES": "0",
    "npm_config_fetch_retries": "0",
    "COREPACK_ENABLE_NETWORK": "0",
    "pnpm_config_pm_on_fail": "ignore",
}
_GRADLE = (".gradle", ".gradle.kts")

STORES = {
    "go/pkg/mod": ("go.mod",),
    ".cargo/registry": ("Cargo.toml",),
    ".cargo/git": ("Cargo.toml",),
    ".m2/repository": ("pom.xml",),
    ".m2/wrapper": ("mvnw",),
    ".gradle/caches": _GRADLE,
    ".gradle/wrapper": _GRADLE,
    ".gradle/jdks": _GRADLE,
    ".yarn/berry": ("yarn.lock",),
    ".cache/yarn": ("yarn.lock",),
    ".local/share/pnpm/store": ("pnpm-lock.yaml",),
    ".local/share/pnpm/.tools": ("pnpm-lock.yaml",),
    ".bun/install/cache": ("bun.lock", "bun.lockb"),
    ".local/share/gem/ruby": ("Gemfile", ".gemspec"),
    ".nuget/packages": (".csproj", ".fsproj"),
    ".local/share/uv/python": ("uv.lock",),
    ".local/share/virtualenvs": ("Pipfile",),
    ".cache/pypoetry/virtualenvs": ("poetry.lock",),
    ".cache/ms-playwright": ("package.json", "pyproject.toml"),
    ".cache/node/corepack": ("package.json",),
}
"""Where package managers keep downloads under a home folder, and the files that show a
project to need them. None holds credentials."""
STORE_VARIABLES = ("CARGO_HOME", "GOPATH", "GOMODCACHE")
"""These move stores elsewhere. In the sandbox every store is in its usual place."""


def search_path() -> list[Path]:
    return list(dict.fromkeys(map(Path, _absolute(os.environ.get("PATH", os.defpath)))))


def command_variables(options: SandboxOptions) -> dict[str, str]:
    env = {"LANG": "C.UTF-8"} | _FIXED | _inherit([*_INHERITED, *options.variables])
    if libraries := _absolute(env.pop("LD_LIBRARY_PATH", "")):
        env["LD_LIBRARY_PATH"] = os.pathsep.join(libraries)
    return env


def setup_variables(options: SandboxOptions, *, trusted: bool) -> dict[str, str]:
    # An address with an @ holds a password, which only the operator may choose to pass on.
    public = {name: value for name, value in _inherit(_NETWORK).items() if "@" not in value}
    granted = _inherit(options.setup_variables) if trusted else {}
    # No later command can keep bytecode, so each would compile every package that it imports.
    return {"UV_COMPILE_BYTECODE": "1"} | public | _inherit(CERTIFICATES) | granted


def rustup_home() -> Path:
    return Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")


def users_stores(files: Sequence[str]) -> dict[str, Path]:
    """The user's own package stores, by their usual place under a home folder."""
    stores = {name: Path.home() / name for name in STORES}
    if cargo := os.environ.get("CARGO_HOME"):
        stores |= {f".cargo/{name}": Path(cargo, name) for name in ("registry", "git")}
    if gopath := os.environ.get("GOPATH"):
        stores["go/pkg/mod"] = Path(gopath.split(os.pathsep)[0], "pkg/mod")
    if modules := os.environ.get("GOMODCACHE"):
        stores["go/pkg/mod"] = Path(modules)
    return {
        name: path
        for name, path in stores.items()
        if os.access(path, os.R_OK) and any(file.endswith(STORES[name]) for file in files)
    }


def _absolute(folders: str) -> list[str]:
    """The sandbox starts in the worktree, where any other entry would find untrusted files."""
    return [folder for folder in folders.split(os.pathsep) if folder.startswith("/")]


def _inherit(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
