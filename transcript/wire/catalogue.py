"""The record types that Kimi Code is known to write."""

LOOP_EVENT = "context.append_loop_event"
MESSAGE = "context.append_message"
PLACEHOLDER = "kimi-vis.lost"
"""What `repair` writes in place of a destroyed record, to keep the numbers of later ones."""

_FAMILIES = {
    "agent": "switched turn.started turn.ended message.appended queue.drained notifications.drained",
    "auto_review": "decision ancestry_recorded",
    "changeNotifier": "snapshot",
    "config": "update",
    "context": "append_message append_loop_event clear apply_compaction update_token_count undo undone",
    "cron": "add delete cursor",
    "environment": "set_binding",
    "file_history": "tracked checkpoint",
    "full_compaction": "begin complete cancel",
    "goal": "create update clear account_usage continuation",
    "interaction": "request resolved",
    "interruptionReminder": "recorded requested",
    "llm": "tools_snapshot request",
    "mcp": "tools_discovered server_failed server_failure_resolved",
    "micro_compaction": "apply",
    "permission": "set_mode record_approval_result",
    "plan": "revision",
    "plan_mode": "enter exit cancel",
    "plugin": "session_start",
    "profile": "bind",
    "prompt": "accepted completed aborted steered",
    "runtime": "set_binding",
    "staleGuard": "recorded cleared",
    "subagent": "spawned started completed failed cancelled",
    "swarm_mode": "enter exit",
    "task": "started terminated waitDelivered",
    "token_counting": "measured truncated rebased turn_recorded",
    "tool_select": "initialized tools_changed",
    "tools": "set_active_tools reset_active_tools register_user_tool unregister_user_tool "
    "update_store settled",
    "tower_mode": "enter exit",
    "turn": "prompt steer cancel ended step.retrying step.interrupted",
    "usage": "record",
}
_KNOWN = {"metadata", "forked", PLACEHOLDER} | {
    f"{family}.{name}" for family, names in _FAMILIES.items() for name in names.split()
}


def is_known(record_type: str) -> bool:
    return record_type in _KNOWN or record_type.startswith(("agent.input.", "human."))
