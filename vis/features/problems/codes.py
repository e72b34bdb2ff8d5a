"""The code of every problem that can be found."""

from vis.features.problems.model import Rule
from vis.features.problems.rules.files import file_rules
from vis.features.problems.rules.table import journal_rules

_OF_FLAWS = """bad_branch bad_header bad_plan_revision cut_line foreign_record glued_line invalid_utf8
junk_line line_too_long malformed_record miscounted_records nested_too_deeply newer_protocol no_header
nul_bytes repaired_line result_without_call stray_value unknown_protocol unread_record"""
"""The codes that the reader and the folds report. No rule has them."""


def all_rules() -> list[Rule]:
    return [*journal_rules(), *file_rules()]


def all_codes() -> set[str]:
    return {*_OF_FLAWS.split(), *(rule.code for rule in all_rules())}
