## 错误。每条以错误码命名，说明出了什么问题，并在 hint 中说明下一步怎么做。

message_missing = 没有可发送的消息。
    .hint = 请通过参数或标准输入提供消息：senota chat "这个项目是做什么的？"
message_too_large = 消息及附件超过了 { $limit } MB。
    .hint = 请把文本存为工作区中的文件，再让模型去搜索。
input_unreadable = 无法读取 { $path }：{ $cause }
    .hint = 请检查文件名和权限。
input_not_text = { $path } 不是 UTF-8 或 UTF-16 文本。
    .hint = 请另存为 UTF-8。非文本文件可以放在工作区中，由模型用命令处理。
input_ignored = 消息已通过参数给出，因此没有读取管道输入。
    .hint = 加上 --attach - 即可一并发送。
terminal_failed = 无法使用终端：{ $cause }
    .hint = 请用参数提供消息；如果本轮需要审批，请加上 --yes。
output_failed = 无法写入输出：{ $cause }
    .hint = 请检查输出的去向。`senota session show` 可以重新显示对话。

home_unknown = 找不到用于存放 Senota 数据的主目录。
    .hint = 请把 SENOTA_HOME 设为一个目录。
settings_unreadable = 无法读取 { $path }：{ $cause }
    .hint = 请检查文件权限，并以 UTF-8 保存。
settings_invalid = { $path } 第 { $line } 行：{ $cause }
    .hint = 请修改该行。文件格式为 TOML，文本要用半角直引号，例如 default_model = "builtin/smollm2"。
settings_unwritable = 无法更新 { $path }：{ $cause }
    .hint = 请让它所在的目录可写。在此之前，可用 api_key_env 避免把密钥写进文件。
secret_unreadable = 无法解密服务商 { $provider } 的密钥。
    .hint = 请恢复 SENOTA_SECRET_KEY 或 data/secret.key，或在 { $path } 中重新填写密钥。
model_not_chosen = 尚未选择模型。
    .hint =
        请运行以下命令之一：
          senota chat --model builtin/smollm2 "你好"    # 无需密钥；首次下载 3.4 GB
          senota chat --model ollama/MODEL "你好"
          OPENAI_API_KEY=KEY senota chat --model openai/MODEL "你好"
          OPENROUTER_API_KEY=KEY senota chat --model openrouter/VENDOR/MODEL "你好"
        如需保存选择，请在 { $path } 的第一行写入 default_model = "builtin/smollm2"。
model_name_invalid = “{ $model }”不是“服务商/模型”的形式。
    .hint = 请把服务商写在前面，例如 builtin/smollm2 或 openrouter/vendor/name。
provider_unknown = 没有名为 { $provider } 的服务商。
    .hint = 请使用 { $known } 之一，或在 { $path } 中添加带 base_url 的 [providers.{ $provider }]。
provider_incomplete = 服务商 { $provider } 没有地址。
    .hint = 请在 { $path } 的 [providers.{ $provider }] 下添加地址，例如 base_url = "http://127.0.0.1:8080/v1"。
api_key_invalid = 服务商 { $provider } 的密钥含有空格或不应出现的字符。
    .hint = 请重新粘贴；如果服务不需要密钥，请从 { $path } 中删除 api_key。
api_key_missing = 服务商 { $provider } 需要密钥，但未设置 { $variable }。
    .hint = 请设置 { $variable }，或在 { $path } 的 [providers.{ $provider }] 下添加 api_key。

provider_unreachable = 无法连接 { $provider }（{ $url }）：{ $cause }
    .hint = 请确认服务正在运行，且 base_url 正确。
provider_timeout = { $provider } 长时间没有响应。
    .hint = 请重试，或调大 [providers.{ $provider }] 下的 timeout_s。
provider_overloaded = { $provider } 出错：{ $cause }
    .hint = 请稍后用 `senota chat --continue "继续"` 重试，或用 --model 换一个模型。
rate_limited = { $provider } 正在限流：{ $cause }
    .hint = 请稍后用 `senota chat --continue "继续"` 重试，或用 --model 换一个模型。
retry_too_late = { $provider } 要求等待 { $seconds } 秒：{ $cause }
    .hint = 请届时用 `senota chat --continue "继续"` 继续，或用 --model 换一个模型。
stream_broken = { $provider } 的回复中断了：{ $cause }
    .hint = 这条回复未被采用。请重试；如果反复出现，请查看服务端日志。
reply_invalid = { $provider } 的响应不符合 Chat Completions 协议：{ $cause }
    .hint = 请检查 base_url（{ $url }），它通常以 /v1 结尾。
reply_too_large = { $provider } 的回复超过了 { $limit } MB。
    .hint = 请为该模型设置 max_output_tokens。
reply_filtered = 回复被 { $provider } 的内容过滤器拦截。
    .hint = 请换一种说法，或用 --model 换一个模型。
reply_cut_off = { $model } 的回复尚未写完就达到了长度上限。
    .hint = 请用 `senota chat --continue "继续"` 让它继续，或调大 [models."{ $model }"] 下的 max_output_tokens。
unauthorized = { $provider } 拒绝访问：{ $cause }
    .hint = 请检查密钥，并确认该密钥可以使用此模型。
out_of_credit = { $provider } 的账户余额不足：{ $cause }
    .hint = 请充值或提高消费上限，或用 --model 换一个模型。
model_not_found = { $provider } 找不到该模型或地址：{ $cause }
    .hint = 请检查模型名称和 base_url（{ $url }），后者通常以 /v1 结尾。
context_overflow = 对话已超出模型的上下文窗口：{ $cause }
    .hint = 请缩短消息、新建会话，或用 --model 换更大的模型。把 context_window 设为实际大小，输出就会按窗口裁剪。
request_rejected = { $provider } 拒绝了请求：{ $cause }
    .hint = 如果提到了 temperature 等设置，请从该模型的设置中删除；否则请检查 base_url。

builtin_unknown = 没有名为 { $model } 的内置模型。
    .hint = 请使用 builtin/smollm2、builtin/smollm2-360m、builtin/smollm2-135m、builtin/./file.gguf 或 builtin/owner/repo/file.gguf。
builtin_not_found = 找不到模型：{ $cause }
    .hint = 请检查路径或模型库名称。需要授权的模型请自行下载，再提供其路径。
builtin_download_failed = 下载失败：{ $cause }
    .hint = 再次运行该命令即可续传。可用 HF_ENDPOINT 指定镜像站。
builtin_unusable = 无法运行模型：{ $cause }
    .hint = 请使用 Llama 或 Qwen3 的 GGUF 文件。删除损坏的文件即可重新下载。

store_failed = 无法使用 { $path }：{ $cause }
    .hint = 请检查权限和磁盘剩余空间。可用 SENOTA_HOME 更改 Senota 的数据目录。
output_not_stored = 调用已执行，但其输出无法存入 { $path }：{ $cause }
    .hint = 请释放磁盘空间。模型已看到输出的开头和结尾。
store_too_new = { $path } 中的数据格式为 { $found }，而此版本的 Senota 最高支持 { $known }。
    .hint = 请升级 Senota。数据未被改动。
journal_damaged = 会话 { $session } 的第 { $seq } 条事件缺失或被改动。
    .hint = 请从备份恢复数据目录，或新建会话。
session_not_found = 没有会话 { $session }。
    .hint = `senota session list` 会列出会话 ID。
session_ambiguous = 有多个会话以 { $session } 开头。
    .hint = 请提供更完整的 ID，可用 `senota session list` 查看。
session_busy = 会话 { $session } 正被另一个进程使用。
    .hint = 请等待或结束该进程，或新建会话。
nothing_to_continue = 此工作区还没有会话。
    .hint = 请去掉 --continue，或用 --session 指定 `senota session list` 中的会话。
rule_not_found = 没有规则 { $rule }。
    .hint = `senota rules` 会列出规则 ID。
artifact_not_found = 没有产物 { $uri }。
    .hint = `senota session show` 会给出每次调用的产物地址。

workspace_missing = 工作区 { $path } 不是可用的目录。
    .hint = 请用 --workspace 指定一个已存在、路径为 UTF-8 的目录。
workspace_unsafe = { $path } 不能用作工作区：它包含你的主目录，或与 Senota 的数据目录重叠。
    .hint = 请进入项目目录，或用 --workspace 指定目录，或使用 --no-workspace。
workspace_mismatch = 会话 { $session } 使用的是另一个工作区。
    .hint = 请去掉 --workspace 和 --no-workspace，或新建会话。
context_unreadable = { $path } 未提供给模型：{ $cause }
    .hint = 请确保它是工作区内可读的普通文件。
context_too_large = 只有 { $path } 的前 { $limit } 字节提供给了模型。
    .hint = 请精简该文件，或把 context_window 设为模型的实际大小。
step_limit = 本轮已达到 { $steps } 步的上限，已停止。
    .hint = 可用 `senota chat --continue "继续"` 接着做，或调大 --max-steps。
repeated_calls = 模型反复调用 { $tool }，本轮已停止。
    .hint = 请用 `senota chat --continue "…"` 告诉它该怎么做，或用 --model 换更强的模型。
no_progress = 连续 { $steps } 次回复既没有答案也没有有效调用，本轮已停止。
    .hint = 请换一种说法，或用 --model 换更强的模型。
cancelled = 已取消。
    .hint = 需要时再次运行该命令即可。
interrupted = Senota 在这次请求期间被终止。
    .hint = 如果仍需要答案，请重新发送消息。
unknown_outcome = Senota 在执行 `{ $call }` 时被终止，结果未知。该调用没有被重新执行。
    .hint = 请检查它做了什么。`senota artifact { $uri }` 会显示它的输出。

## 终端

label =
    .error = 错误
    .warning = 警告
    .hint = 提示
activity =
    .waiting = 等待模型
    .reasoning = 思考中
stage =
    .downloading = 正在下载模型
    .quantising = 正在量化模型（仅一次）
    .loading = 正在加载模型
    .reading = 正在读取提示词
retrying = { $error }（{ $seconds } 秒后重试）
change =
    .created = 新建 { $path }
    .modified = 修改 { $path }
    .deleted = 删除 { $path }
    .more = 另有 { $count } 个
ending =
    .awaiting_approval = 本轮已暂停，等待审批。
    .cancelled = 已取消。
    .interrupted = 上一轮被中断。
replay =
    .open = · 尚无结果
    .denied = 已拒绝：{ $reason }
your-answer = 你的回答
how-to-answer = 回答方式：senota chat --session { $session } "…"
how-to-approve =
    无人审批，本轮已暂停。
      在终端中决定：senota chat --session { $session }
      直接批准本轮：senota chat --session { $session } --yes </dev/null

approval =
    .heading = { $tool } 请求{ $reasons }：
    .and = 并
    .covers = 选择“本会话”或“始终”，将在此工作区允许：{ $covers }
    .choices = 是否允许？[y] 仅此一次 [s] 本会话 [a] 始终 [n] 拒绝
    .reason = 告诉模型原因（可留空）
crossing =
    .workspace_write = 修改文件
    .command = 运行命令
    .network = 使用网络
    .git = 写入 .git 及其工作树
    .host = 在沙箱外运行
    .outside_read = 读取工作区之外的内容
    .outside_write = 写入工作区之外
    .protected_write = 修改受保护的文件
coverage =
    .command = 仅限 `{ $value }`
    .prefix = `{ $value } …`
    .path = 对 { $value } 使用 { $tool }
    .workspace = 对任何未受保护的文件使用 { $tool }

loop =
    .banner = { $facts } · /help
    .leave = 再按一次 Ctrl-C 或按 Ctrl-D 退出。
    .bye = 以后可这样继续：senota chat --session { $session }
    .help =
        /new           新建会话
        /model NAME    更换模型，形式为“服务商/模型”
        /mode MODE     read-only、ask 或 workspace
        /quit          退出，也可按 Ctrl-D
        Alt-Enter 换行。上箭头和 Ctrl-R 查找历史消息。Ctrl-C 停止本轮。
picker =
    .title = 由哪个模型来回答？
    .configured = 来自你的设置
    .cached = 在本机运行；已下载
    .download = 在本机运行，无需密钥；需下载 { $size }
    .key = 需要 { $variable }
    .name = 该模型在 { $provider } 的名称
    .saved = 已作为 default_model 保存到 { $path }

status =
    .new = 新建
    .running = 运行中
    .answered = 已回答
    .asked = 等待回答
    .awaiting_approval = 等待审批
    .failed = 失败
    .cancelled = 已取消
    .interrupted = 已中断
sessions =
    .columns = ID|更新时间|状态|工作区|标题
    .none = 还没有会话。用 `senota chat` 开始一个。
    .more = 可能还有更早的会话，调大 --limit 即可查看。
rules =
    .columns = ID|有效期|工作区|权限|范围
    .none = 没有规则。审批时选择“本会话”或“始终”即可创建。
rule-always = 始终
rule-in-session = 会话 { $session }
rule-revoked = 已撤销 { $rule }。
