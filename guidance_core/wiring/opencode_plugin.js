// Posts OpenCode's callbacks to Condensate and delivers its answers.
// Whatever goes wrong, it throws nothing and prints nothing, so that the agent goes on.
import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { isMainThread } from "node:worker_threads"

const HOME = "__CONDENSATE_HOME__"
const DEFAULT_URL = "http://127.0.0.1:8765"
const DEADLINE_MS = 1000
const BYTES_PER_EXTRA_MS = 4000
const MCP_TIMEOUT_MS = 10000
const JUDGED_ARGUMENTS = ["command", "workdir", "filePath", "patchText", "todos", "oldString", "newString", "content", "edits"]

const variable = (name) => (process.env[`CONDENSATE_${name}`] ?? "").trim()

function setting(name) {
  const home = (variable("HOME") || HOME).replace(/^~(?=$|[/\\])/, homedir)
  try {
    return variable(name.toUpperCase()) || readFileSync(`${home}/${name}`, "utf8").trim()
  } catch {
    return ""
  }
}

const address = (path) => (setting("url").replace(/\/+$/, "") || DEFAULT_URL) + path

function headers(neverContinue) {
  const values = Object.entries({
    Authorization: `Bearer ${setting("token")}`,
    "X-Condensate-Session": variable("SESSION"),
    "X-Condensate-Never-Continue": neverContinue ? "1" : variable("NEVER_CONTINUE"),
  })
  // fetch takes a header's bytes as Latin-1 characters.
  const bytes = (value) => Buffer.from(value.replace(/[\r\n]/g, "")).toString("latin1")
  return Object.fromEntries(values.filter(([, value]) => value).map(([name, value]) => [name, bytes(value)]))
}

async function request(path, options = {}) {
  try {
    const deadline = DEADLINE_MS + Math.ceil((options.body?.length ?? 0) / BYTES_PER_EXTRA_MS)
    const signal = AbortSignal.timeout(deadline)
    const response = await fetch(address(path), { ...options, signal, redirect: "error", proxy: false })
    return response.status === 200 ? await response.json() : null
  } catch {
    return null
  }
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

export const Condensate = async ({ client, directory }) => {
  // The user's copy and a project's copy are both loaded, and only one may speak.
  const served = (globalThis[Symbol.for("condensate.clients")] ??= new WeakSet())
  if (/^(1|true|yes|on)$/i.test(variable("OFF")) || served.has(client)) return {}
  served.add(client)

  const sessions = new Map()
  const unfinished = new Set()
  const session = (id) => sessions.get(id) ?? sessions.set(id, { id }).get(id)
  const toast = quiet((message) => client.tui.showToast({ body: { message, variant: "info" } }))

  async function root(id) {
    const known = session(id)
    if (known.parent === undefined) {
      const found = await client.session.get({ path: { id }, signal: AbortSignal.timeout(DEADLINE_MS) })
      known.parent = found.data?.parentID ?? ""
    }
    return known.parent ? root(known.parent) : known
  }

  async function post(id, hook, input, output, more) {
    const top = await root(id)
    const parent = top.id === id ? undefined : top.id
    const context = { cwd: directory, agent: top.agent, parent, ...more }
    const answer = await request("/hooks/opencode", {
      method: "POST",
      headers: { ...headers(top.headless || !outlivesAStop()), "Content-Type": "application/json" },
      body: JSON.stringify({ hook, input, output, ...context }),
    })
    if (answer?.systemMessage) toast(answer.systemMessage)
    const note = answer?.hookSpecificOutput?.additionalContext
    return { note, sendBack: answer?.decision === "block" && answer.reason }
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
    // The TUI hides a synthetic part.
    toast(`Condensate: ${sendBack}`)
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
      // OpenCode holds the first prompt until each MCP server has answered or timed out.
      if (config.mcp?.condensate || !(await request("/healthz"))) return
      const server = { type: "remote", url: address("/mcp"), headers: headers(), oauth: false }
      config.mcp = { ...config.mcp, condensate: { ...server, timeout: MCP_TIMEOUT_MS } }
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
      if (input.tool === "bash") await post(input.sessionID, "tool.execute.before", input, { args: judged(args) })
    }),

    "tool.execute.after": quiet(async (input, output) => {
      // An MCP tool is named server_tool, and may edit or run under any argument's name.
      const isOutside = input.tool.includes("_") && input.tool !== "apply_patch"
      const content = output.content?.filter?.((block) => block.type === "text")
      const shown = { output: output.output, content, isError: output.isError, metadata: { exit: output.metadata?.exit } }
      const call = isOutside ? input : { ...input, args: judged(input.args) }
      const { note } = await post(input.sessionID, "tool.execute.after", call, isOutside || input.tool === "bash" ? shown : {})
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
