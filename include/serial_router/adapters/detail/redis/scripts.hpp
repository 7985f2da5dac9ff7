#pragma once

#include <string>
#include <string_view>

/// The server's half of the protocol. Each script reads its whole batch with one MGET, which gives
/// `false` for a key of another type too, and deletes with one UNLINK. Only SET is per key, since
/// MSET sets no expiry. ARGV holds the same number of arguments for each key, in the keys' order.
///
/// Scripts are sent whole, with EVAL: that costs a few microseconds a batch, and leaves nothing to
/// lose to SCRIPT FLUSH or a restart, so no command is ever sent again.
namespace serial_router::detail::redis::scripts {

/// Lets a script run at `maxmemory`. Those that do add only small, short-lived keys.
inline constexpr std::string_view even_when_full = "#!lua flags=allow-oom";

inline constexpr std::string_view prologue = R"lua(
local call, sub, KEYS, ARGV = redis.call, string.sub, KEYS, ARGV
local info = call('INFO', 'replication')
if not info:find('\nrole:master', 1, true) then return redis.error_reply('READONLY replica') end
local _, id_at = info:find('\nmaster_replid:', 1, true)
local epoch = sub(info, id_at + 1, id_at + 12)
local ENTRY, LEASE, MARKS = '\245E\1' .. epoch, '\245L\1' .. epoch, '\245M'
local all, reply, doomed = call('MGET', unpack(KEYS)), {}, {}
)lua";

inline constexpr std::string_view epilogue = R"lua(
if #doomed > 0 then call('UNLINK', unpack(doomed)) end
return reply
)lua";

/// Makes a key hold its live marks but the one with `token`, and that one if `ttl` is given. The
/// key expires with its last mark, so a key that holds marks holds a live one.
inline constexpr std::string_view set_marks = R"lua(
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function set_marks(i, token, ttl)
  local held, kept, last, own = all[i], {MARKS}, 0, ttl and now + ttl
  if held and sub(held, 1, 2) == MARKS then
    for at = 3, #held - 23, 24 do
      local other, expiry = struct.unpack('<c16I8', held, at)
      if other == token then own = own and math.max(own, expiry)
      elseif expiry >= now then
        kept[#kept + 1], last = sub(held, at, at + 23), math.max(last, expiry)
      end
    end
  end
  if own then kept[#kept + 1], last = token .. struct.pack('<I8', own), math.max(last, own) end
  if last == 0 then doomed[#doomed + 1] = KEYS[i]
  else call('SET', KEYS[i], table.concat(kept), 'PXAT', string.format('%d', last)) end
end
)lua";

template <class... Part>
[[nodiscard]] std::string assemble(std::string_view flags, const Part&... part) {
    std::string script(flags);
    script.append(prologue);
    (script.append(part), ...);
    return script.append(epilogue);
}

/// Whether a script's answer is this code.
template <class Code>
[[nodiscard]] bool is(std::string_view answer, Code code) {
    return answer.size() == 1 && answer.front() == static_cast<char>(code);
}

/// What `lease` answers for a key that holds no entry of this epoch.
enum class LeaseCode : char {
    granted = '0',
    granted_over_other_type = '1',
    leased = '2',
    marked = '3',
};

/// Per key: token. Then the ttl, and '1' to take an entry's place. Answers a `LeaseCode` or the
/// entry.
[[nodiscard]] inline const std::string& lease() {
    static const std::string script = assemble(even_when_full, R"lua(
local ttl, keep_entries, strings = ARGV[#KEYS + 1], ARGV[#KEYS + 2] ~= '1', 0
for i = 1, #KEYS do if all[i] then strings = strings + 1 end end
local other_types = call('EXISTS', unpack(KEYS)) > strings
for i = 1, #KEYS do
  local held, answer = all[i], 0
  if held then
    local head = sub(held, 1, 15)
    if head == ENTRY and keep_entries then answer = held
    elseif head == LEASE and #held == 31 then answer = 2
    elseif sub(held, 1, 2) == MARKS then answer = 3 end
  elseif other_types then answer = call('EXISTS', KEYS[i]) end
  if answer == 0 or answer == 1 then call('SET', KEYS[i], LEASE .. ARGV[i], 'PX', ttl) end
  reply[i] = answer
end)lua");
    return script;
}

/// Per key: token. Then the ttl.
[[nodiscard]] inline const std::string& renew() {
    static const std::string script = assemble(even_when_full, R"lua(
for i = 1, #KEYS do
  if all[i] == LEASE .. ARGV[i] then call('PEXPIRE', KEYS[i], ARGV[#KEYS + 1]) end
end)lua");
    return script;
}

/// Per key: token.
[[nodiscard]] inline const std::string& release() {
    static const std::string script = assemble(even_when_full, R"lua(
for i = 1, #KEYS do
  if all[i] == LEASE .. ARGV[i] then doomed[#doomed + 1] = KEYS[i] end
end)lua");
    return script;
}

enum class FillCode : char {
    lease_lost = '0',
    accepted = '1',
    accepted_but_full = '2',
};

/// Per key: token, ttl, and the body, empty to keep nothing. Answers a `FillCode`. In a script
/// with no flags line, Redis refuses each SET at `maxmemory`, as long as nothing was written yet.
[[nodiscard]] inline const std::string& fill() {
    static const std::string script = assemble("", R"lua(
local try = redis.pcall
for i = 1, #KEYS do
  local body, answer = ARGV[3 * i], 0
  if all[i] == LEASE .. ARGV[3 * i - 2] then
    answer = 1
    if body ~= '' then
      local result = try('SET', KEYS[i], ENTRY .. body, 'PX', ARGV[3 * i - 1])
      if result.err then
        if not result.err:find('OOM', 1, true) then return result end
        answer = 2
      end
    end
    if body == '' or answer == 2 then doomed[#doomed + 1] = KEYS[i] end
  end
  reply[i] = answer
end)lua");
    return script;
}

/// Per key: token. Then the ttl.
[[nodiscard]] inline const std::string& mark() {
    static const std::string script =
        assemble(even_when_full, set_marks,
                 "for i = 1, #KEYS do set_marks(i, ARGV[i], ARGV[#KEYS + 1]) end");
    return script;
}

/// Per key: token.
[[nodiscard]] inline const std::string& unmark() {
    static const std::string script =
        assemble(even_when_full, set_marks, "for i = 1, #KEYS do set_marks(i, ARGV[i]) end");
    return script;
}

[[nodiscard]] inline const std::string& erase() {
    static const std::string script = assemble(even_when_full, R"lua(
for i = 1, #KEYS do
  if not all[i] or sub(all[i], 1, 2) ~= MARKS then doomed[#doomed + 1] = KEYS[i] end
end)lua");
    return script;
}

} // namespace serial_router::detail::redis::scripts
