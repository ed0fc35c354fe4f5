// The parts of the API's JSON that this page reads. `/openapi.json` has all of it.

/** @typedef {{name: string, message: string}} NamedError */
/** @typedef {{title: string}} Label */
/** @typedef {{id: string, name: string, arguments: unknown}} Call */
/** @typedef {{callId: string, text: string, metadata?: {diff?: string}, error?: NamedError}} Result */

/**
 * @typedef {{seq?: number, notice?: string} & (
 *   | {type: "session.created", agent: string}
 *   | {type: "agent.switched", to: string}
 *   | {type: "turn.started", input?: {text: string}}
 *   | {type: "message.added", message: {user?: {text: string, synthetic?: boolean}, assistant?: {text?: string}}}
 *   | {type: "text.delta" | "text.withdrawn", text: string}
 *   | {type: "model.replied", reply: {text?: string}}
 *   | {type: "model.retrying" | "model.fell_back" | "turn.failed" | "error.occurred", error: NamedError}
 *   | {type: "tool.started", call: Call, label: Label}
 *   | {type: "tool.progress", callId: string, text: string}
 *   | {type: "tool.finished", result: Result, label: Label}
 *   | {type: "unifier.read", mia: string, miette: string}
 *   | {type: "turn.finished" | "approvals.changed"}
 * )} Event
 */

/** @typedef {{id: string, description: string, prompt: string, agentCommand?: string}} Task */
/** @typedef {{overallIntention: string, stages: {tasks: Task[]}[]}} Plan */
/** @typedef {{status: string, verified: boolean, output?: string, error?: NamedError}} TaskReport */
/** @typedef {{depth: number, afterTasks: number[], afterStage: number | null}} GraphNode */
/** @typedef {{status: string, request?: string, error?: NamedError, plan: Plan, tasks: TaskReport[], graph: GraphNode[]}} Run */

/** @typedef {{agent: string, call: Call, label: Label, preview?: string, patterns: {permission: string, pattern: string}[]}} Permission */
/**
 * @typedef {{approvalId: string, stream: string} & (
 *   | {kind: "permission", permission: Permission}
 *   | {kind: "question", question: {text: string, choices: string[]}}
 *   | {kind: "plan", plan: Plan, commands: {command: string, decision?: {action: string}}[], problem?: NamedError}
 *   | {kind: "pause", description: string}
 * )} Approval
 */

/** @typedef {{stage: string, jobs: {running: number}, pruning: {messages: number}, gateEvents: {level: string, action: string, reason: string}[]}} SessionHealth */
/** @typedef {{mode: string, health: string, problems: string[], session?: SessionHealth}} Governance */
/** @typedef {{working: string[], approvals: number, governance?: Governance}} Health */

export {};
