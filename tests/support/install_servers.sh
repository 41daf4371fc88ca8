#!/bin/sh
# Provide the two IMAP servers that the scenario tests start for themselves, systemd-analyze,
# and the browser and the https proxy for the tests of the page.
#
# Dovecot is installed. Cyrus's package conflicts with it, so Cyrus is only unpacked, outside the
# checkout, where the unprivileged user that it runs as can read it.
set -eu
PATH=$PATH:/usr/sbin:/sbin
export DEBIAN_FRONTEND=noninteractive
cyrus=${HAMKEEP_TEST_CYRUS:-/var/tmp/hamkeep-cyrus-$(id -u)}

fail() { echo "$1" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n env DEBIAN_FRONTEND=noninteractive "$@"; fi; }

install_dovecot() {
    have apt-get && as_root true 2>/dev/null ||
        fail "The tests need Dovecot 2.3: sudo apt-get install dovecot-imapd"
    echo "Installing dovecot-imapd" >&2
    as_root apt-get -qq update
    as_root apt-get -qq install --no-install-recommends dovecot-imapd >/dev/null
    # The package starts a server on every interface, which nobody asked for.
    if [ -d /run/systemd/system ]; then as_root systemctl disable --now dovecot; fi
}

unpack_cyrus() {
    have apt-get ||
        fail "The tests need Cyrus 3: set HAMKEEP_TEST_CYRUS to the folder that holds usr/lib/cyrus/bin"
    [ ! -e "$cyrus" ] || fail "$cyrus holds no Cyrus: remove it, or set HAMKEEP_TEST_CYRUS to another path"
    echo "Unpacking Cyrus into $cyrus" >&2
    draft=$(mktemp -d "$cyrus.XXXXXX")
    trap 'rm -rf "$draft"' EXIT
    mkdir -p "$draft/apt/lists/partial" "$draft/apt/archives/partial"
    chmod -R a+rX "$draft"
    cd "$draft/apt"
    # Package lists of its own, so that this needs no root and works where the machine has none yet.
    apt="apt-get -qq -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD -o APT::Sandbox::User=$(id -un)"
    $apt update
    missing=$($apt --simulate --no-install-recommends install cyrus-imapd | awk '/^Inst lib/ { print $2 }')
    $apt download cyrus-imapd cyrus-common $missing
    for package in *.deb; do dpkg -x "$package" "$draft"; done
    cd /
    rm -rf "$draft/apt"
    chmod -R a+rX "$draft"
    mv -T "$draft" "$cyrus"
}

# A program, and the package that has it.
provide() {
    if have "$1"; then return; fi
    have apt-get && as_root true 2>/dev/null || fail "The tests need $1: sudo apt-get install $2"
    echo "Installing $2" >&2
    as_root apt-get -qq update
    as_root apt-get -qq install --no-install-recommends "$2" >/dev/null
}

provide systemd-analyze systemd # it checks the unit file
provide chromium chromium
if ! have nginx; then
    provide nginx nginx
    # Like Dovecot's, its package starts a server on every interface.
    if [ -d /run/systemd/system ]; then as_root systemctl disable --now nginx; fi
fi
have dovecot && [ -x /usr/lib/dovecot/imap ] || install_dovecot
[ -x "$cyrus/usr/lib/cyrus/bin/imapd" ] || unpack_cyrus
