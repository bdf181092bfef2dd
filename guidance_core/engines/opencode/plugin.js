// Hands OpenCode's callbacks to Condensate's forwarder, and delivers its answers.
// Whatever goes wrong, it throws nothing, so that the agent goes on.
// One file serves OpenCode 1 and 2, which look for plugins in the same folder.
import { execFile } from "node:child_process"
import { createHash } from "node:crypto"
import { isMainThread } from "node:worker_threads"

const PROGRAMS = "__PROGRAMS__"
// Only a backstop: the forwarder keeps deadlines of its own, and a stop may run the tests.
const BACKSTOP_MS = 600000
const TIMEOUT_MS = 10000
const LOOKUP_MS = 1000
const TOAST_MS = 10000
const JUDGED_ARGUMENTS = ["command", "workdir", "filePath", "patchText", "todos", "oldString", "newString", "content", "edits"]

const isOff = () => /^(1|true|yes|on)$/i.test((process.env.CONDENSATE_OFF ?? "").trim())

// The answer, or nothing.
function forward(event, variables, occasion, tell) {
  const [python, ...words] = PROGRAMS.forwarder
  const options = { env: { ...process.env, ...variables }, timeout: BACKSTOP_MS }
  return new Promise((done) => {
    const forwarder = execFile(python, [...words, occasion], options, (_, printed) => done(printed))
    forwarder.stderr.on("data", (said) => String(said).startsWith("Condensate: ") && tell?.(String(said).trim(), "info"))
    forwarder.stdin.on("error", () => {}).end(JSON.stringify(event))
  }).then(JSON.parse).catch(() => {})
}

// OpenCode holds the first prompt until each MCP server has answered or timed out.
async function mcpServer() {
  const unjudged = { hook: "condensate.ping", input: { sessionID: "ping" } }
  if (await forward(unjudged, { CONDENSATE_SESSION: "" }, "prompt")) return { type: "local", command: PROGRAMS.bridge }
}

function occasionOf({ hook, input, parent }) {
  if (hook === "chat.message" && !parent) return "prompt"
  if (input.event?.type === "session.idle") return "stop"
  const hasRun = hook === "tool.execute.after" ? input.tool === "bash" : input.event?.properties.part
  return hasRun ? "look" : ""
}

// Posts one callback for the session `top`, and has `tell` show what is meant for the person.
async function report(top, body, { neverContinue, tell }) {
  const opens = !top.isIntroduced && !body.parent && (body.hook === "chat.message" || body.source)
  // By `session_id`, the forwarder remembers that an event of this session did not arrive.
  const event = { session_id: top.id, ...body, condensate_introduction: opens ? top.untold : undefined }
  const answer = await forward(event, neverContinue && { CONDENSATE_NEVER_CONTINUE: "1" }, opens ? "open" : occasionOf(body), tell)
  if (opens && answer?.condensate_introduction) {
    if (!top.untold) tell(answer.systemMessage, "warning")
    top.untold = answer.condensate_introduction
    return {}
  }
  if (opens) top.isIntroduced = Boolean(answer)
  const sendBack = answer?.decision === "block" && answer.reason
  const line = [answer?.systemMessage, sendBack && `Condensate: ${sendBack}`].filter(Boolean).join("\n")
  if (line) tell(line, "info")
  return { note: answer?.hookSpecificOutput?.additionalContext, sendBack }
}

// The TUI (a worker thread) and the server outlive a stop. `opencode run` exits at the first one.
function outlivesAStop() {
  const words = process.argv.slice(2)
  return !isMainThread || (!words.includes("run") && words.some((word) => ["serve", "web"].includes(word)))
}

const quiet = (callback) => async (input, output) => {
  try {
    await callback(input, output)
  } catch {}
}

const judged = (args) => Object.fromEntries(JUDGED_ARGUMENTS.map((name) => [name, args?.[name]]))

// An MCP tool is named server_tool, and may edit or run under any argument's name.
const isOutside = (tool) => tool.includes("_") && tool !== "apply_patch"
// The server learns from the start of a call to one of its own tools which session makes it.
const isAnnounced = (tool) => tool === "bash" || tool.includes("harness__")

// OpenCode 1.
export const Condensate = async ({ client, directory }) => {
  // The user's copy and a project's copy are both loaded, and only one may speak.
  const served = (globalThis[Symbol.for("condensate.clients")] ??= new WeakSet())
  if (isOff() || served.has(client)) return {}
  served.add(client)

  const sessions = new Map()
  const unfinished = new Set()
  const session = (id) => sessions.get(id) ?? sessions.set(id, { id }).get(id)
  const tell = quiet((message, variant) => {
    if (isMainThread && process.argv.slice(2).includes("run")) console.error(message)
    else return client.tui.showToast({ body: { message, variant, duration: TOAST_MS } })
  })

  async function root(id) {
    const known = session(id)
    if (known.parent === undefined) {
      const found = await client.session.get({ path: { id }, signal: AbortSignal.timeout(LOOKUP_MS) })
      known.parent = found.data?.parentID ?? ""
    }
    return known.parent ? root(known.parent) : known
  }

  async function post(id, hook, input, output, more) {
    const top = await root(id)
    const parent = top.id === id ? undefined : top.id
    const body = { hook, input, output, cwd: directory, agent: top.agent, parent, ...more }
    return report(top, body, { neverContinue: top.headless || !outlivesAStop(), tell })
  }

  async function idle(own, input) {
    const { turn } = own
    own.turn = undefined
    // An abort, a model's error, a refused tool call and a summary also end in idleness.
    if (!turn?.finish || turn.finish === "tool-calls" || turn.halted || own.parent) return
    const reply = [...turn.texts.values()].join("\n\n")
    const working = [...sessions.values()].filter((other) => other.parent === own.id && other.busy)
    const background = working.map(({ id }) => ({ id }))
    await Promise.all(unfinished)
    const { sendBack } = await post(own.id, "event", input, undefined, { reply, background })
    if (!sendBack) return
    const parts = [{ type: "text", text: sendBack, synthetic: true }]
    await client.session.promptAsync({ path: { id: own.id }, body: { ...own.asked, agent: own.agent, parts } })
  }

  function assistantMessage(own, info) {
    if (own.turn && info.id < own.turn.id) return
    if (own.turn?.id !== info.id) own.turn = { id: info.id, texts: new Map() }
    own.turn.finish = info.finish
    own.turn.halted ||= Boolean(info.error || info.summary)
    if (!info.summary) own.agent = info.agent
  }

  // OpenCode does not say why a session begins. After another in the same TUI, it is `/new`.
  function sourceOf(own, info) {
    if (/ \(fork #\d+\)$/.test(info.title)) return "fork"
    if (!isMainThread && [...sessions.values()].some((other) => other !== own && other.asked)) return "clear"
  }

  function follow({ type, properties }) {
    const { info, part, sessionID } = properties
    if (!sessionID) return
    const own = session(sessionID)
    const input = { event: { type, properties: { sessionID } } }
    switch (type) {
      case "session.created":
        own.parent = info.parentID ?? ""
        // `opencode run --attach` leaves at the first stop too. It makes sessions that ask nothing.
        own.headless = info.permission?.some((rule) => rule.permission === "plan_exit" && rule.action === "deny")
        own.source = !own.parent && sourceOf(own, info)
        return own.source ? (own.starting = post(sessionID, "event", input, undefined, { source: own.source })) : undefined
      case "session.deleted":
        return void sessions.delete(sessionID)
      case "session.status":
        return void (own.busy = properties.status.type !== "idle")
      case "session.error":
        return void (own.turn && (own.turn.halted = true))
      case "permission.replied":
        return void (own.turn && (own.turn.halted ||= properties.reply === "reject"))
      case "message.updated":
        return info.role === "assistant" ? assistantMessage(own, info) : undefined
      case "message.part.updated":
        if (part.type === "text" && part.messageID === own.turn?.id) own.turn.texts.set(part.id, part.text)
        // A call that fails or is refused gets no `tool.execute.after`.
        if (part.tool !== "bash" || part.state.status !== "error") return
        input.event.properties.part = { ...part, state: { status: "error", input: judged(part.state.input) } }
        return post(sessionID, "event", input)
      case "permission.asked":
      case "session.compacted":
        return post(sessionID, "event", input)
      case "session.idle":
        return idle(own, input)
    }
  }

  return {
    config: quiet(async (config) => {
      const server = !config.mcp?.condensate && (await mcpServer())
      if (server) config.mcp = { ...config.mcp, condensate: { ...server, timeout: TIMEOUT_MS } }
    }),

    "chat.message": quiet(async (input, { message, parts }) => {
      const { sessionID, id: messageID, agent, model, system, format } = message
      Object.assign(session(sessionID), { agent, asked: { model, variant: model?.variant, system, format } })
      await session(sessionID).starting
      // Synthetic parts hold attached files, which are not the user's words.
      const texts = parts.map(({ type, text, synthetic }) => ({ type, synthetic, text: synthetic ? "" : text }))
      const { note } = await post(sessionID, "chat.message", input, { message: { agent }, parts: texts })
      if (!note) return
      // Parts are read back in the order of their ids.
      const id = `${parts.map((part) => part.id).sort().at(-1)}n`
      parts.push({ id, sessionID, messageID, type: "text", text: note, synthetic: true })
    }),

    "tool.execute.before": quiet(async (input, { args }) => {
      if (isAnnounced(input.tool)) await post(input.sessionID, "tool.execute.before", input, { args: isOutside(input.tool) ? args : judged(args) })
    }),

    "tool.execute.after": quiet(async (input, output) => {
      const content = output.content?.filter?.((block) => block.type === "text")
      const shown = { output: output.output, content, isError: output.isError, metadata: { exit: output.metadata?.exit } }
      const call = isOutside(input.tool) ? input : { ...input, args: judged(input.args) }
      const { note } = await post(input.sessionID, "tool.execute.after", call, isOutside(input.tool) || input.tool === "bash" ? shown : {})
      if (!note) return
      if (typeof output.output === "string") output.output += `\n\n${note}`
      else output.content.push({ type: "text", text: note }) // an MCP tool's result
    }),

    event: quiet(async ({ event }) => {
      const work = follow(event)?.catch(() => {})
      if (!work) return
      unfinished.add(work)
      await work
      unfinished.delete(work)
    }),

    // OpenCode does not wait for `event`, so `opencode run` could exit before its stop is posted.
    dispose: quiet(() => Promise.all(unfinished)),
  }
}

// OpenCode 2. Its callbacks are posted under the names and in the shapes of version 1's.
const FIRST_NAMES = { shell: "bash", patch: "apply_patch", subagent: "task" }
const FIRST_EVENTS = { "permission.asked": "permission.asked", "session.compaction.ended": "session.compacted" }
const LINES = { id: "condensate", methods: {}, events: { line: { schema: { type: "object" } } } }

async function setup(context) {
  // Version 1 calls this too, with a context that has no sessions.
  if (isOff() || !context.session?.hook) return
  const cwd = context.location.directory
  // The user's copy and a project's copy are both loaded, and only the last may speak.
  const copies = (globalThis[Symbol.for(`condensate.copies:${cwd}`)] ??= new Set()).add(context)
  const speaks = () => [...copies].at(-1) === context
  const on = (domain, name, callback) => context[domain].hook(name, quiet((event) => speaks() && callback(event)))
  // This runs in OpenCode's server, which has no screen. Our TUI plugin shows these events.
  const lines = await context.rpc.register(LINES, {})
  const sessions = new Map()

  async function root(id) {
    if (!sessions.has(id)) sessions.set(id, { id, parent: (await context.session.get({ sessionID: id })).parentID })
    const known = sessions.get(id)
    return known.parent ? root(known.parent) : known
  }

  async function post(id, hook, input, output, more) {
    const top = await root(id)
    const { agent } = await context.session.get({ sessionID: top.id })
    const body = { hook, input, output, cwd, agent, parent: top.id === id ? undefined : top.id, ...more }
    const tell = quiet((message, variant) => lines.events.emit("line", { message, variant, duration: TOAST_MS, sessionID: top.id }))
    return report(top, body, { tell })
  }

  const postEvent = (type, sessionID, more, part) =>
    post(sessionID, "event", { event: { type, properties: { sessionID, part } } }, undefined, more)

  function callOf({ tool, sessionID, id, input }) {
    const args = isOutside(tool) ? input : judged({ filePath: input?.path, ...input })
    return { tool: FIRST_NAMES[tool] ?? tool, sessionID, callID: id, args }
  }

  await on("session", "fork", ({ sessionID }) => postEvent("session.created", sessionID, { source: "fork" }))

  await on("session", "prompt", async ({ sessionID, prompt }) => {
    // `opencode run -- WORDS` gives the words twice.
    const parts = [{ type: "text", text: prompt.text.replace(/^(".*") \1$/s, "$1") }]
    const { note } = await post(sessionID, "chat.message", { sessionID }, { parts })
    if (note) await context.session.synthetic({ sessionID, text: note, resume: false })
  })

  await on("tool", "execute.before", async (event) => {
    const { args, ...call } = callOf(event)
    if (isAnnounced(call.tool)) await post(call.sessionID, "tool.execute.before", call, { args })
  })

  await on("tool", "execute.after", async (event) => {
    const call = callOf(event)
    if (event.status !== "completed") {
      const part = { tool: call.tool, callID: call.callID, state: { status: "error", input: call.args } }
      return call.tool === "bash" && postEvent("message.part.updated", call.sessionID, {}, part)
    }
    const { output, content = [], metadata } = event.result
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content
    const ran = call.tool === "bash" && { output: output?.output, metadata: { exit: metadata?.exit } }
    const shown = ran || (isOutside(call.tool) ? { content: blocks.filter(({ type }) => type === "text") } : {})
    const { note } = await post(call.sessionID, "tool.execute.after", call, shown)
    if (note) event.result = { ...event.result, content: [...blocks, { type: "text", text: note }] }
  })

  // It is not called after an abort, a model's error or a summary. `opencode run` waits for it.
  await on("session", "experimental.idle", async ({ sessionID, background }) => {
    if ((await root(sessionID)).id !== sessionID) return
    const last = (await context.session.context({ sessionID })).findLast(({ type }) => type === "assistant")
    if (!last || last.error || last.finish === "tool-calls") return
    const reply = last.content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n")
    const own = background.filter((work) => work.sessionID === sessionID)
    const working = own.map((work) => ({ id: work.shellID ?? work.childSessionID ?? work.kind }))
    const { sendBack } = await postEvent("session.idle", sessionID, { reply, background: working, agent: last.agent })
    if (sendBack) await context.session.synthetic({ sessionID, text: sendBack, description: "Condensate sent the agent back" })
  })

  const server = await mcpServer()
  await context.mcp.transform((servers) => {
    const timeout = { startup: TIMEOUT_MS }
    if (server && !servers.get("condensate")) servers.set("condensate", { ...server, timeout, codemode: false })
  })

  const ending = new AbortController()
  quiet(async () => {
    for await (const { type, data } of context.event.subscribe({ signal: ending.signal })) {
      if (type === "session.deleted") sessions.delete(data.sessionID)
      else if (FIRST_EVENTS[type] && speaks() && sessions.has(data.sessionID)) postEvent(FIRST_EVENTS[type], data.sessionID).catch(() => {})
    }
  })()
  return () => {
    copies.delete(context)
    ending.abort()
  }
}

// OpenCode 2 shows an error for a second plugin with the same id.
const id = `condensate-${createHash("sha256").update(import.meta.url).digest("hex").slice(0, 6)}`

export default { id, server: Condensate, setup }
