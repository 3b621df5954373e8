## Errors. Each is named after its code, says what went wrong, and has a hint that says what to do.

message_missing = There is no message to send.
    .hint = Give one as an argument or on standard input: senota chat "What does this project do?"
message_too_large = The message and its attachments are larger than { $limit } MB.
    .hint = Put the text in a file in the workspace and ask the model to search it.
input_unreadable = Cannot read { $path }: { $cause }
    .hint = Check the name and its permissions.
input_not_text = { $path } is not UTF-8 or UTF-16 text.
    .hint = Save it as UTF-8. A file that is not text can stay in the workspace for the model's commands.
input_ignored = What was piped in was not read, because the message was an argument.
    .hint = Add --attach - to send both.
terminal_failed = Cannot use the terminal: { $cause }
    .hint = Give the message as an argument, and --yes if the turn needs approvals.
output_failed = Cannot write the output: { $cause }
    .hint = Check where it is sent. `senota session show` prints a turn again.

home_unknown = There is no home folder to keep Senota's data in.
    .hint = Set SENOTA_HOME to a folder.
settings_unreadable = Cannot read { $path }: { $cause }
    .hint = Check its permissions, and save it as UTF-8.
settings_invalid = { $path }, line { $line }: { $cause }
    .hint = Correct that line. The file is TOML: put text in straight quotes, as in default_model = "builtin/smollm2".
settings_unwritable = Cannot update { $path }: { $cause }
    .hint = Make its folder writable. Until then, api_key_env keeps a key out of the file.
secret_unreadable = The key of provider { $provider } cannot be decrypted.
    .hint = Restore SENOTA_SECRET_KEY or data/secret.key, or type the key into { $path } again.
model_not_chosen = No model is chosen.
    .hint =
        Run one of these:
          senota chat --model builtin/smollm2 "Hello"    # no key; downloads 3.4 GB once
          senota chat --model ollama/MODEL "Hello"
          OPENAI_API_KEY=KEY senota chat --model openai/MODEL "Hello"
          OPENROUTER_API_KEY=KEY senota chat --model openrouter/VENDOR/MODEL "Hello"
        To keep a choice, put default_model = "builtin/smollm2" on the first line of { $path }.
model_name_invalid = "{ $model }" is not of the form provider/model.
    .hint = Put the provider first, as in builtin/smollm2 or openrouter/vendor/name.
provider_unknown = There is no provider named { $provider }.
    .hint = Use one of { $known }, or add [providers.{ $provider }] with a base_url to { $path }.
provider_incomplete = Provider { $provider } has no address.
    .hint = Add base_url = "http://127.0.0.1:8080/v1" or the like under [providers.{ $provider }] in { $path }.
api_key_invalid = The key of provider { $provider } has spaces or characters that no key has.
    .hint = Paste it again, or remove api_key from { $path } if the server needs none.
api_key_missing = Provider { $provider } needs a key, and { $variable } is not set.
    .hint = Set { $variable }, or add api_key under [providers.{ $provider }] in { $path }.

provider_unreachable = Cannot reach { $provider } at { $url }: { $cause }
    .hint = Check that the server is running and that base_url is right.
provider_timeout = { $provider } stayed silent for too long.
    .hint = Try again, or raise timeout_s under [providers.{ $provider }].
provider_overloaded = { $provider } failed: { $cause }
    .hint = Try again later with `senota chat --continue "Go on"`, or choose another --model.
rate_limited = { $provider } is rate-limiting requests: { $cause }
    .hint = Try again later with `senota chat --continue "Go on"`, or choose another --model.
retry_too_late = { $provider } asks for a wait of { $seconds } seconds: { $cause }
    .hint = Go on after that with `senota chat --continue "Go on"`, or choose another --model.
stream_broken = The reply from { $provider } broke off: { $cause }
    .hint = Nothing of it was used. Try again, and look at the server's log if it goes on.
reply_invalid = { $provider } did not answer as a Chat Completions server: { $cause }
    .hint = Check base_url ({ $url }). It usually ends in /v1.
reply_too_large = The reply from { $provider } is larger than { $limit } MB.
    .hint = Set max_output_tokens for this model.
reply_filtered = The content filter of { $provider } stopped the reply.
    .hint = Reword the message, or choose another --model.
reply_cut_off = The reply of { $model } reached its length limit before it was finished.
    .hint = Ask it to go on with `senota chat --continue "Go on"`, or raise max_output_tokens under [models."{ $model }"].
unauthorized = { $provider } refused access: { $cause }
    .hint = Check its key, and that the key may use this model.
out_of_credit = The account at { $provider } is out of credit: { $cause }
    .hint = Add credit or raise its spending limit, or choose another --model.
model_not_found = { $provider } does not know this model or address: { $cause }
    .hint = Check the model's name, and base_url ({ $url }). It usually ends in /v1.
context_overflow = The conversation no longer fits the model's context window: { $cause }
    .hint = Send a shorter message, start a new session, or choose a larger --model. Set context_window to the real size, so that output is cut to fit.
request_rejected = { $provider } rejected the request: { $cause }
    .hint = If it names a setting such as temperature, remove that from the model's settings. If not, check base_url.

builtin_unknown = There is no built-in model named { $model }.
    .hint = Use builtin/smollm2, builtin/smollm2-360m, builtin/smollm2-135m, builtin/./file.gguf or builtin/owner/repo/file.gguf.
builtin_not_found = Cannot find the model: { $cause }
    .hint = Check the path or the hub name. Download a gated model yourself and give its path.
builtin_download_failed = The download failed: { $cause }
    .hint = Run the command again to resume it. HF_ENDPOINT names a mirror of the hub.
builtin_unusable = Cannot run the model: { $cause }
    .hint = Use a Llama or Qwen3 GGUF file. Delete a damaged download to fetch it again.

store_failed = Cannot use { $path }: { $cause }
    .hint = Check its permissions and the free space on its disk. SENOTA_HOME moves Senota's data.
output_not_stored = A call ran, but its output could not be stored in { $path }: { $cause }
    .hint = Free some space there. The model was shown the output's two ends.
store_too_new = The data in { $path } has format { $found }, and this Senota knows formats up to { $known }.
    .hint = Upgrade Senota. The data was not touched.
journal_damaged = Event { $seq } of session { $session } is missing or was altered.
    .hint = Restore the data folder from a backup, or start a new session.
session_not_found = There is no session { $session }.
    .hint = `senota session list` shows their ids.
session_ambiguous = Several sessions start with { $session }.
    .hint = Give more of the id; `senota session list` shows them.
session_busy = Session { $session } is open in another process.
    .hint = Wait for it or end it, or start a new session.
nothing_to_continue = This workspace has no session yet.
    .hint = Leave out --continue, or name a session from `senota session list` with --session.
rule_not_found = There is no rule { $rule }.
    .hint = `senota rules` shows their ids.
artifact_not_found = There is no artifact { $uri }.
    .hint = `senota session show` gives each call's address.

workspace_missing = The workspace { $path } is not a folder that can be used.
    .hint = Name an existing folder, with a UTF-8 path, with --workspace.
workspace_unsafe = { $path } cannot be a workspace: it contains your home folder, or overlaps Senota's data.
    .hint = Change into a project folder, name one with --workspace, or use --no-workspace.
workspace_mismatch = Session { $session } was started with another workspace.
    .hint = Leave out --workspace and --no-workspace, or start a new session.
context_unreadable = { $path } was not given to the model: { $cause }
    .hint = Make it a readable file inside the workspace.
context_too_large = Only the first { $limit } bytes of { $path } were given to the model.
    .hint = Shorten it, or set the model's real context_window.
step_limit = The turn was stopped at its limit of { $steps } steps.
    .hint = Go on with `senota chat --continue "Go on"`, or raise --max-steps.
repeated_calls = The turn was stopped: the model kept repeating its call of { $tool }.
    .hint = Tell it what to try with `senota chat --continue "…"`, or choose a stronger --model.
no_progress = The turn was stopped: { $steps } replies in a row had neither an answer nor a valid call.
    .hint = Reword the message, or choose a stronger --model.
cancelled = Cancelled.
    .hint = Run the command again when you are ready.
interrupted = Senota was stopped during this request.
    .hint = Send the message again if you still want an answer.
unknown_outcome = Senota was stopped during `{ $call }`, so its outcome is unknown. It was not run again.
    .hint = Check what it did. `senota artifact { $uri }` prints its output.

## The terminal

label =
    .error = error
    .warning = warning
    .hint = hint
activity =
    .waiting = Waiting for the model
    .reasoning = Reasoning
stage =
    .downloading = Downloading the model
    .quantising = Quantising the model (once)
    .loading = Loading the model
    .reading = Reading the prompt
retrying = { $error } (trying again in { $seconds } s)
change =
    .created = created { $path }
    .modified = modified { $path }
    .deleted = deleted { $path }
    .more = { $count } more
ending =
    .awaiting_approval = The turn stopped to wait for an approval.
    .cancelled = Cancelled.
    .interrupted = The last turn was interrupted.
replay =
    .open = · no outcome yet
    .denied = Denied: { $reason }
your-answer = Your answer
how-to-answer = Answer with: senota chat --session { $session } "…"
how-to-approve =
    Nobody was there to approve it, so the turn waits.
      Decide in a terminal:   senota chat --session { $session }
      Grant its approvals:    senota chat --session { $session } --yes </dev/null

approval =
    .heading = { $tool } wants to { $reasons }:
    .and = { " and " }
    .covers = "Session" and "always" would allow { $covers } in this workspace.
    .choices = Allow? [y]es once, [s]ession, [a]lways, [n]o
    .reason = Tell the model why (optional)
crossing =
    .workspace_write = change a file
    .command = run a command
    .network = use the network
    .git = write to .git and its work tree
    .host = run outside the sandbox
    .outside_read = read outside the workspace
    .outside_write = write outside the workspace
    .protected_write = change a protected file
coverage =
    .command = exactly `{ $value }`
    .prefix = `{ $value } …`
    .path = { $tool } on { $value }
    .workspace = { $tool } on any unprotected file

loop =
    .banner = { $facts } · /help
    .leave = Press Ctrl-C again or Ctrl-D to leave.
    .bye = Go on later with: senota chat --session { $session }
    .help =
        /new           start a new session
        /model NAME    change the model, as provider/model
        /mode MODE     read-only, ask or workspace
        /quit          leave, as does Ctrl-D
        Alt-Enter adds a line. Up and Ctrl-R recall messages. Ctrl-C stops a turn.
picker =
    .title = Which model should answer?
    .configured = from your settings
    .cached = runs here; already downloaded
    .download = runs here, no key; downloads { $size }
    .key = needs { $variable }
    .name = The model's name at { $provider }
    .saved = Saved as default_model in { $path }

status =
    .new = new
    .running = running
    .answered = answered
    .asked = asked
    .awaiting_approval = needs approval
    .failed = failed
    .cancelled = cancelled
    .interrupted = interrupted
sessions =
    .columns = ID|UPDATED|STATUS|WORKSPACE|TITLE
    .none = There are no sessions yet. `senota chat` starts one.
    .more = There may be older sessions; raise --limit to see them.
rules =
    .columns = ID|LASTS|WORKSPACE|MAY|ALLOWS
    .none = There are no rules. Answering "session" or "always" to an approval makes one.
rule-always = always
rule-in-session = session { $session }
rule-revoked = Revoked { $rule }.
