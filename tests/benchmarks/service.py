"""The running agent against Dovecot on loopback. docs/benchmarks.md gives the method.

python -m tests.benchmarks.service [--corpus CORPUS] [--hamkeep PROGRAM] [--older PROGRAM] [BENCHMARK ...]

It exits 1 if a target is missed. CPU time and memory are those of the service and all its children.
"""

import argparse
import shutil
import sys
from pathlib import Path

from tests.benchmarks import (
    service_delivery,
    service_endurance,
    service_filing,
    service_network,
    service_real_mail,
    service_rebuild,
    service_scale,
    service_speed,
)
from tests.benchmarks.peers_filters import WITHOUT_THIS_CHECKOUT
from tests.benchmarks.service_rig import Rig
from tests.support.agent import HAMKEEP

BENCHMARKS = {
    "real-mail": service_real_mail.real_mail,
    "backlog": service_speed.backlog,
    "delivery": service_delivery.delivery,
    "small-inbox": service_speed.small_inbox,
    "large-inbox": service_speed.large_inbox,
    "huge-inbox": service_speed.huge_inbox,
    "network": service_network.network,
    "many-accounts": service_scale.many_accounts,
    "thousand-accounts": service_scale.thousand_accounts,
    "many-polls": service_endurance.many_polls,
    "full-log": service_rebuild.full_log,
    "filing": service_filing.filing,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "names", nargs="*", metavar="BENCHMARK", help=f"{', '.join(BENCHMARKS)} (default: all)"
    )
    parser.add_argument("--corpus", type=Path, help="a TREC-style index; without one, all mail is generated")
    parser.add_argument("--hamkeep", help="an installed hamkeep, in place of this checkout's")
    parser.add_argument("--older", metavar="PROGRAM", help="compare with it; the targets are for 0.2.0")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {unknown.pop()}")
    if options.older and not shutil.which(options.older):
        parser.error(f"--older: {options.older} is not a program")

    program = [*WITHOUT_THIS_CHECKOUT, options.hamkeep] if options.hamkeep else HAMKEEP
    older = options.older and [*WITHOUT_THIS_CHECKOUT, options.older]
    all_met = True
    for name in options.names or BENCHMARKS:
        with Rig(program, older, options.corpus) as rig:
            for what, value, target, met in BENCHMARKS[name](rig):
                verdict = f"  [{target}: {'met' if met else 'MISSED'}]" if target else ""
                print(f"{what:<52} {value}{verdict}", flush=True)
                all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
