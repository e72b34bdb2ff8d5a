"""The retries that a journal shows. Each generation records them differently, and generation 4 not at all."""

from transcript.history.nodes import Cause, Retry, Step, stated_attempt
from transcript.history.tree import Tree
from transcript.values import Json, as_int, as_text


def note_request(step: Step, record: Json, line: int, time: int) -> None:
    """Note an `llm.request`. Each attempt writes one, so a second one in a step is a retry."""
    if step.end_line or record.get("kind") != "loop":
        return
    if not step.request_line:
        step.request_line = line
    elif as_text(record.get("turnStep")).partition(".")[2] in ("", str(step.engine_id)):
        failed, limit = stated_attempt(as_text(record.get("attempt")))
        projection = as_text(record.get("projection"))
        # Later attempts keep the projection, and only they are numbered.
        reshaped = projection and not failed
        cause = Cause(time, f"sent again with the {projection} projection") if reshaped else None
        step.retries += (Retry(line, time, failed or len(step.retries) + 1, limit, cause=cause),)


def note_retry(step: Step, record: Json, line: int, time: int) -> None:
    if any(each.ends_step for each in step.retries):
        return
    message, name = as_text(record.get("errorMessage")), as_text(record.get("errorName"))
    retry = Retry(
        line,
        time,
        as_int(record.get("failedAttempt")) or 1,
        as_int(record.get("maxAttempts")),
        as_int(record.get("delayMs")),
        Cause(time, message, name, as_int(record.get("statusCode"))),
        ends_step=True,
    )
    step.retries += (retry,)


def note_next_step(tree: Tree, failed: Step, following: Step) -> None:
    """Infer a retry from a step that follows an error, unless a compaction came between them."""
    if tree.generation.now == 4 or any(each.ends_step for each in failed.retries):
        return
    if tree.lines_between("full_compaction.begin", failed.line, following.line):
        return
    earlier = [each for step in failed.turn.steps[-2:-1] for each in step.retries if each.ends_step]
    number = earlier[-1].failed_attempt + 1 if earlier else 1
    retry = Retry(failed.end_line, failed.end_time, number, ends_step=True, known_line=following.line)
    failed.retries += (retry,)
