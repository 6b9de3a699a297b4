package load

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"
)

// A message is a stall or memory warning. Each exists in every language, with the same placeholders.
type message uint8

const (
	slowRound message = iota
	oversizedUpload
	stalledOnSource
	stalledOnMemory
	stalledOnServer
	stalledInBackOff
	stalledOnOutage
	messageCount
)

var english = &[messageCount]string{
	slowRound:        "a prefetch round for %[1]s has taken %[2]v",
	oversizedUpload:  "admitted an upload of %[1]d bytes that cannot be made smaller, above the maximum of %[2]d (%[3]d such so far, %[4]d bytes over the memory limit); raise --memory to avoid this",
	stalledOnSource:  "%[1]s has had no data for %[2]v, with a backlog of %[3]d, because tsload is still reading %[4]s",
	stalledOnMemory:  "%[1]s has had no data for %[2]v, with a backlog of %[3]d, because the next part of %[4]s does not fit in the free memory; raise --memory",
	stalledOnServer:  "%[1]s has had no data for %[2]v, with a backlog of %[3]d, because the server has not yet answered (%[4]s)",
	stalledInBackOff: "%[1]s has had no data for %[2]v, with a backlog of %[3]d, because tsload is waiting to try again after: %[4]s",
	stalledOnOutage:  "%[1]s has had no data for %[2]v, with a backlog of %[3]d, because %[4]s; tsload keeps trying",
}

var chinese = &[messageCount]string{
	slowRound:        "%[1]s 的一轮预取已耗时 %[2]v",
	oversizedUpload:  "已接纳一个无法再拆分的数据单元（%[1]d 字节），超过单项上限 %[2]d 字节（累计 %[3]d 次，当前超出内存限额 %[4]d 字节）；可调大 --memory 以避免此情况",
	stalledOnSource:  "%[1]s 已有 %[2]v 未收到数据，积压 %[3]d 项，原因：tsload 仍在读取 %[4]s",
	stalledOnMemory:  "%[1]s 已有 %[2]v 未收到数据，积压 %[3]d 项，原因：空闲内存不足以容纳 %[4]s 的下一部分；请调大 --memory",
	stalledOnServer:  "%[1]s 已有 %[2]v 未收到数据，积压 %[3]d 项，原因：服务器尚未响应（%[4]s）",
	stalledInBackOff: "%[1]s 已有 %[2]v 未收到数据，积压 %[3]d 项，原因：tsload 正在等待重试，上次错误：%[4]s",
	stalledOnOutage:  "%[1]s 已有 %[2]v 未收到数据，积压 %[3]d 项，原因：服务器暂时无法接收数据（%[4]s）；tsload 会继续重试",
}

// A Language is that of stall and memory warnings.
type Language struct{ texts *[messageCount]string }

// LanguageOf chooses by the locale variables, in the order that POSIX gives them.
func LanguageOf(getenv func(string) string) Language {
	locale := cmp.Or(getenv("LC_ALL"), getenv("LC_MESSAGES"), getenv("LANG"))
	if strings.HasPrefix(strings.ToLower(locale), "zh") {
		return Language{chinese}
	}
	return Language{english}
}

func (l Language) say(m message, args ...any) string {
	return fmt.Sprintf(cmp.Or(l.texts, english)[m], args...)
}

func (l Language) warn(m message, args ...any) { slog.Warn(l.say(m, args...)) }
