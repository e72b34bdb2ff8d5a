"""The field names, words and ids of Kimi Code's format. They say nothing about the user's work."""

import re

from transcript.wire.catalogue import is_known
from transcript.wire.messages import HOOK_SOURCE


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NUMBER_FIELDS = _words("""
    time created_at createdAt updatedAt archivedAt startedAt endedAt started_at ended_at lastFiredAt mtimeMs
    turnId fromTurnId step line legacyUndoLine turns count start end block callIndex swarmIndex version
    inputOther output inputCacheRead inputCacheCreation tokens length tokenCount tokensBefore tokensAfter
    contextTokens summaryOutputTokens anchorInputTokens postCompactionBudget protectedTailStart cutoff
    compactedCount keptUserMessageCount keptHeadUserMessageCount droppedCount appendedInjectionCount
    durationMs delayMs timeoutMs failedAttempt nextAttempt maxAttempts statusCode exitCode exit_code pid
    llmFirstTokenLatencyMs llmStreamDurationMs llmRequestBuildMs llmServerFirstTokenMs llmServerDecodeMs
    llmClientConsumeMs llmClientBlockedMs maxTokens temperature topP messageCount size bytes questionCount
    turnsUsed tokensUsed wallClockMs wallClockResumedAt tokenBudget turnBudget wallClockBudgetMs
    coalescedCount attempt turnStep protocol_version min_protocol_version app_version finishedAt abortedAt
    steeredAt exportedAt ttftMs streamDurationMs outputTokens estimatedInputTokens toolCount lineNumber
    renderGeneration revision systemPromptChars requestBuildMs serverFirstTokenMs serverDecodeMs
    clientConsumeMs clientBlockedMs turn_id duration_ms input_tokens input_other output_tokens
    input_cache_read input_cache_creation
""")
"""Fields that hold counts, times and versions, as numbers or in strings."""
ID_FIELDS = _words("""
    id ids uuid stepUuid parentUuid stepId agentId agent_id parentAgentId callerAgentId subagentId resume
    toolCallId parentToolCallId rawId taskId task_id promptId promptIds activePromptId ownerPromptId
    messageId userMessageId queueItemId activationId goalId jobId sessionId forkedFrom branch
""")
WORD_FIELDS = _words("""
    type kind role name names toolName activeToolNames disallowedTools status state reason outcome trigger
    finishReason providerFinishReason rawFinishReason stopReason stop_reason continuation source scope phase
    usageScope decision mode operation variant target key retentionStrategy titleKind lastTurnReason btw
    thinkingEffort thinkingLevel projection risk errorName code actor event output_mode resolution
    profileName subagentName subagentType subagent_type agent_name requestKind imported_from protocol
    provider clientKind
""")
PATH_FIELDS = _words("path cwd originCwd workDir workspaceDir homedir key")
JSON_TEXT_FIELDS = _words("arguments argsRaw")
PAYLOAD_FIELDS = JSON_TEXT_FIELDS | _words("args parameters display answers custom details value extras")
"""Fields whose content was written by a model, a tool or a user."""
HASH_FIELDS = ("sha256", "contentHash")
STEP_ID_FIELDS = ("uuid", "stepUuid", "parentUuid")
OPAQUE_FIELDS = ("encrypted", "entryHashes")
"""A provider's signature of the model's thinking, and the hashes of skills."""
OWN_PATH_FIELDS = _words("cwd workDir homedir workspaceDir originCwd path systemPrompt")
"""Fields that hold paths of the machine on which the session ran."""
FIELDS = (
    NUMBER_FIELDS
    | ID_FIELDS
    | WORD_FIELDS
    | PATH_FIELDS
    | PAYLOAD_FIELDS
    | _words("""
    message content text think hidden redacted encrypted meta toolCalls function origin input part result
    isError note usage error errorMessage retryable cause base info request response action questions
    question header options label description feedback selectedLabel sessionApprovalRule summary
    contextSummary legacyTail wireLines instruction systemPrompt systemPromptHash toolsHash hash tools model
    modelAlias replyModel modelSteps environmentDisclosure deferred imageUrl audioUrl videoUrl url
    inTurn skillActivations skillName skillArgs commandName commandArgs attachments mediaType blocked cron
    recurring stale task prompt objective completionCriterion budgetLimits command detached timed_out
    outputTail resultSummary runInBackground run_in_background background notificationId keys entry entries
    contentHash oversize sha256 plan items todos title before after old_string new_string replace_all
    pattern query resume_agent_ids agents labels swarmItem lastPrompt isCustomTitle customTitle archived
    serverName measured resumed stopTurn argumentsError imported_from_kimi_cli
    disclosure full paths additionalDirs entryHashes outputMayGrow toolDescriptions isKfc added removed
""")
)
TOOLS = _words("""
    Agent AgentSwarm AskUserQuestion Bash CreateGoal CronCreate CronDelete CronList Edit EnterPlanMode
    ExitPlanMode FetchURL GetGoal Glob Grep NotifyUser Read ReadMediaFile SetGoalBudget Skill TaskList
    TaskOutput TaskStop TodoList UpdateGoal WaitFor WebSearch Write select_tools TowerComplete TowerExec
    TowerFinding TowerInbox TowerInit TowerMerge TowerMission TowerPlan TowerRebase TowerReview TowerSend
    TowerSpawn TowerStatus TowerTeardown acp_tool
""")
_PROTOCOLS = _words("kimi openai openai_responses anthropic google-genai vertexai")
_PART_SOURCES = frozenset((HOOK_SOURCE, "skill activation", "session takeover"))
WORDS = (
    TOOLS
    | _PART_SOURCES
    | _words("""
    text think image_url audio_url video_url function step.begin step.end content.part tool.call tool.result
    user assistant tool system main sub independent agent coder explore plan true event loop compaction
    injection skill_activation plugin_command system_trigger task background_task task_notification cron_job
    cron_missed shell_command hook_result compaction_summary retry subagent goal_continuation stop_hook
    user-slash model-tool nested-skill normal notify continue input output start end turn session prediction
    background none completed cancelled failed blocked aborted done error interrupted running timed_out
    killed lost awaiting_approval pending in_progress active queued paused complete undo user_cancelled
    max_steps end_turn tool_use tool_calls max_tokens filtered other unknown stop length truncated
    prompt_only repeat_breaker estimated partial manual auto yolo llm salvaged approval question user_tool
    approved rejected allow deny escalate process command file_io diff search url_fetch agent_call
    skill_call todo_list task_stop plan_review goal_start generic read write edit glob grep append overwrite
    content files_with_matches count_matches todo head-tail-v1 replaceable generated custom off on low
    medium high max strict media-degraded media-stripped model recovered full_compaction claude-code codex
    swarm_mode plan_mode interruption todo_list_reminder date_change permission_mode goal btw turn_continue
    compaction_continuation compaction_elision task_resume_termination UserPromptSubmit APIStatusError
    APIConnectionError APITimeoutError APIEmptyResponseError APIContextOverflowError APIProviderRateLimitError
    APIProviderOverloadedError provider.api_error provider.overloaded provider.auth_error provider.rate_limit
    context.overflow prompt.blocked compaction.failed CompactionInvalidSummaryError context_overflow
    rate_limit overloaded empty_response auth status agents_md_context environment_snapshot skills_catalog
    subagent_roles workspace_dirs plugin_instructions plugin_dev_mode agents_md_change skills_change
    subagents_change workspace_dirs_change restored_changes workdir_moved tool_update_pending loadable-tools
    dynamic_tool_schema post_tool_batch_hook subagent_background_task goal_cancelled tower_mode PostToolBatch
    prompt_prediction empty invalid tool_call stale timeout escalated cli desktop web
""")
)
LAYOUT = _words("""
    agents wire.jsonl wire.jsonl.bak state.json session-meta plan plans tasks output.log cron tool-results
    file-history logs global kimi-code.log blobs media media-originals meta sessions .tower worktrees
""")
"""The names of a session's folders and files."""

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ID = re.compile(
    rf"main|agent-\d{{1,6}}|[bu]\d{{1,6}}|(?:[a-z]{{1,3}}_|session_|approval_|question_)?{_UUID}"
    r"|(?:msg_)?01[0-9A-HJKMNP-TV-Z]{24}|(?:bash|agent|question|towerspawn)-[0-9a-z]{8}|a[0-9a-f]{8}"
    r"|(?:call|tool|toolu)_(?:[a-z]?\d{1,6}|(?![a-z]+\Z)[0-9A-Za-z]{24})"
    rf"|(?:{'|'.join(TOOLS)})[_:]\d{{1,6}}",
    re.ASCII,
)
_NUMBER = re.compile(
    r"\d{1,6}(?:[./]\d{1,6}){0,2}|\d{4}-\d\d-\d\dT[\d:.]{8,15}(?:Z|[+-]\d\d:\d\d)?", re.ASCII
)


def is_built_in_type(name: str) -> bool:
    """Whether a record type is known in full. Some known types end in a name that the user chose."""
    return is_known(name) and not name.startswith(("agent.input.", "human."))


def holds_ids(field: str) -> bool:
    """Whether a field holds ids or hashes that Kimi Code made."""
    is_listed = field in ID_FIELDS or field in ("hash", "sha256", "key", "disclosure")
    return is_listed or field.endswith(("Id", "Hash", "AGENTS.md"))


def is_structural(key: str, value: str) -> bool:
    """Whether a value is part of the format: both its field and its shape must be known."""
    if key in ("provider", "protocol"):  # a provider is named by the user, from 2.12 on
        return value in _PROTOCOLS
    if key in WORD_FIELDS and value in WORDS:
        return True
    shape = _ID if key in ID_FIELDS else _NUMBER if key in NUMBER_FIELDS else None
    return shape is not None and shape.fullmatch(value) is not None
