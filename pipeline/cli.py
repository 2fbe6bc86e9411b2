"""The `digits` command. Each subcommand imports what it needs, so that --help answers at once."""

import argparse

from pipeline.base.errors import UserError, reported_in_one_line


def verify() -> None:
    from pipeline.verification import actual_hashes

    all_same = True
    for case, actual in actual_hashes():
        same = actual == case.expected_hash
        all_same &= same
        verdict = "same" if same else f"DIFFERENT from {case.expected_hash}"
        print(f"{case.name:<40}{actual}  {verdict}", flush=True)
    if not all_same:
        raise UserError("the bits differ from the recorded ones; see docs/reproducibility.md")
    print("This machine gives the recorded bits.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="digits", description="Tools around the digit pipeline.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    purpose = "train four tiny networks and compare their hashes with the recorded ones"
    commands.add_parser("verify", help=purpose, description=purpose).set_defaults(run=verify)
    with reported_in_one_line():
        parser.parse_args().run()


if __name__ == "__main__":
    main()
