# Shared by the scripts in this folder. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=${CARGO_TARGET_DIR:-target}

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
    if ! command -v apt-get > /dev/null; then
        echo "This system has no apt-get. Going on, in case it has the equivalents of: $*" >&2
        return
    fi
    local package missing=() root=()
    for package in "$@"; do
        dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2> /dev/null |
            grep --quiet --line-regexp installed || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || root=(sudo)
    echo "Installing ${missing[*]}"
    "${root[@]}" apt-get update --quiet
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --quiet --yes --no-install-recommends "${missing[@]}"
}

# What building and replaying need: certificates for cargo's downloads, a C compiler and linker, the Vulkan loader,
# and lavapipe.
base_packages=(ca-certificates gcc libc6-dev libvulkan1 mesa-vulkan-drivers)
