#!/bin/sh
# Provide the mail servers that the scenario tests start for themselves, spamc, systemd-analyze,
# and the browser and the https proxy for the tests of the page.
#
# Dovecot is installed. Cyrus's package conflicts with it, and Postfix or Exim would replace the machine's
# own mail server. So those are only unpacked, outside the checkout, where an unprivileged user can read them.
set -eu
PATH=$PATH:/usr/sbin:/sbin
export DEBIAN_FRONTEND=noninteractive
cyrus=${HAMKEEP_TEST_CYRUS:-/var/tmp/hamkeep-cyrus-$(id -u)}
mtas=${HAMKEEP_TEST_MTAS:-/var/tmp/hamkeep-mtas-$(id -u)}

fail() { echo "$1" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n env DEBIAN_FRONTEND=noninteractive "$@"; fi; }

install_dovecot() {
    packages="dovecot-imapd dovecot-lmtpd dovecot-sieve"
    have apt-get && as_root true 2>/dev/null ||
        fail "The tests need Dovecot 2.3: sudo apt-get install $packages"
    echo "Installing $packages" >&2
    in_use=$(systemctl is-active dovecot 2>/dev/null || true)
    as_root apt-get -qq update
    as_root apt-get -qq install --no-install-recommends $packages >/dev/null
    # The packages start a server on every interface, which nobody asked for.
    if [ -d /run/systemd/system ] && [ "$in_use" != active ]; then as_root systemctl disable --now dovecot; fi
}

# The variable that can name another folder, the folder, and the packages.
unpack() (
    variable=$1 folder=$2
    shift 2
    have apt-get || fail "The tests need $*: set $variable to the folder under which their files are"
    [ ! -e "$folder" ] || fail "$folder lacks $*: remove it, or set $variable to another path"
    echo "Unpacking $* into $folder" >&2
    draft=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$draft"' EXIT
    mkdir -p "$draft/apt/lists/partial" "$draft/apt/archives/partial"
    chmod -R a+rX "$draft"
    cd "$draft/apt"
    # Package lists of its own, so that this needs no root and works where the machine has none yet.
    apt="apt-get -qq -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD -o APT::Sandbox::User=$(id -un)"
    $apt update
    # One at a time, since they may conflict with each other.
    missing=$(for package; do $apt --simulate --no-install-recommends install "$package"; done |
        awk '/^Inst lib/ { print $2 }')
    $apt download $(printf '%s\n' "$@" $missing | sort -u)
    for package in *.deb; do dpkg -x "$package" "$draft"; done
    cd /
    rm -rf "$draft/apt"
    chmod -R a+rX,a-s "$draft" # Exim comes setuid
    mv -T "$draft" "$folder"
)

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
provide spamc spamc
have dovecot && [ -x /usr/lib/dovecot/imap ] && [ -x /usr/lib/dovecot/lmtp ] && have sievec || install_dovecot
[ -x "$cyrus/usr/lib/cyrus/bin/imapd" ] || unpack HAMKEEP_TEST_CYRUS "$cyrus" cyrus-imapd cyrus-common
# The two wrappers let them run without root, and without users of their own.
[ -x "$mtas/usr/lib/postfix/sbin/master" ] ||
    unpack HAMKEEP_TEST_MTAS "$mtas" postfix exim4-daemon-heavy libuid-wrapper libnss-wrapper
