// Conduit's plugin for opencode. Written by `conduit hooks install --agent opencode`, which replaces it.
//
// Each question or permission prompt starts one `conduit hook`, which waits for the daemon and
// prints the reply to post, if there is one. Nothing here may write to the terminal.

const command: string[] = ["conduit"]

// The parts of Bun and of opencode that are used, so that the plugin needs no package.
declare const Bun: {
  spawn(command: string[], options: { stdin: Blob; stdout: "pipe"; stderr: "ignore" }): { stdout: ReadableStream; kill(): void }
}

interface Http {
  get<T>(options: { url: string; query?: object }): Promise<{ data?: T }>
  post(options: { url: string; body: unknown }): Promise<unknown>
}

interface Input {
  // The public client has no call that answers a question.
  client: { _client: Http }
  directory: string
  worktree: string
}

interface Event {
  type: string
  properties: { id: string; sessionID: string; requestID?: string; tool?: { callID: string } }
}

interface Message {
  info: { role: string }
  parts: { type: string; text?: string; synthetic?: boolean }[]
}

interface Call {
  callID: string
  sessionID: string
}

interface Waiting {
  session: string
  child?: { kill(): void }
}

async function server({ client, directory, worktree }: Input) {
  const http = client._client
  const waiting = new Map<string, Waiting>()
  // A prompt for a command does not say where it would run, but the call itself does.
  const workdirs = new Map<string, { session: string; workdir: string }>()

  async function context(session: string) {
    const [info, messages] = await Promise.all([
      http.get<{ title?: string }>({ url: `/session/${session}` }),
      http.get<Message[]>({ url: `/session/${session}/message`, query: { limit: 20 } }),
    ])
    const recent = (messages.data ?? []).map(({ info, parts }) => ({
      role: info.role,
      text: parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n").trim(),
    }))
    return { title: info.data?.title, recent: recent.filter((said) => said.text) }
  }

  async function relay({ type, properties }: Event) {
    const request: Waiting = { session: properties.sessionID }
    const workdir = workdirs.get(properties.tool?.callID ?? "")?.workdir
    waiting.set(properties.id, request)
    try {
      const extra = await context(request.session).catch(() => ({}))
      if (!waiting.has(properties.id)) return
      const stdin = new Blob([JSON.stringify({ type, properties, directory, worktree, workdir, ...extra })])
      const child = Bun.spawn([...command, "hook", "--agent", "opencode"], { stdin, stdout: "pipe", stderr: "ignore" })
      request.child = child
      const reply = await new Response(child.stdout).text()
      if (reply && waiting.has(properties.id)) await http.post(JSON.parse(reply))
    } catch {
      // opencode's own prompt is still there.
    } finally {
      waiting.delete(properties.id)
    }
  }

  // Ending the hook withdraws its card.
  function withdraw(id: string) {
    waiting.get(id)?.child?.kill()
    waiting.delete(id)
  }

  return {
    async "tool.execute.before"(call: Call, { args }: { args?: { workdir?: unknown } }) {
      if (typeof args?.workdir === "string") workdirs.set(call.callID, { session: call.sessionID, workdir: args.workdir })
    },

    async event({ event }: { event: Event }) {
      if (/^(question|permission)(\.v2)?\.asked$/.test(event.type)) {
        void relay(event)
      } else if (/^(question|permission)(\.v2)?\.(replied|rejected)$/.test(event.type)) {
        withdraw(event.properties.requestID ?? "")
      } else if (event.type === "session.idle") {
        // A turn that is interrupted drops its prompts without a word.
        for (const [id, { session }] of waiting) if (session === event.properties.sessionID) withdraw(id)
        for (const [id, { session }] of workdirs) if (session === event.properties.sessionID) workdirs.delete(id)
      }
    },
  }
}

export default { id: "conduit", server }
