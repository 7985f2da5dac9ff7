#pragma once

#include <hiredis/hiredis.h>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace bench {

/// One thread's connection to Redis, on hiredis. Commands are sent when a reply is first asked for.
class BlockingRedis {
public:
    using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

    explicit BlockingRedis(int port) : context_{redisConnect("127.0.0.1", port), redisFree} {
        check(context_ && context_->err == 0);
    }

    template <class Words = std::initializer_list<std::string_view>>
    void queue(const Words& command) {
        words_.clear();
        sizes_.clear();
        for (const auto& word : command) {
            words_.push_back(word.data());
            sizes_.push_back(word.size());
        }
        check(redisAppendCommandArgv(context_.get(), static_cast<int>(words_.size()), words_.data(),
                                     sizes_.data()) == REDIS_OK);
    }

    Reply next_reply() {
        void* received = nullptr;
        check(redisGetReply(context_.get(), &received) == REDIS_OK);
        Reply reply{static_cast<redisReply*>(received), freeReplyObject};
        check(reply->type != REDIS_REPLY_ERROR);
        return reply;
    }

private:
    static void check(bool succeeded) {
        if (!succeeded) {
            throw std::runtime_error{"the baseline's call to Redis failed"};
        }
    }

    std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
    std::vector<const char*> words_;
    std::vector<std::size_t> sizes_;
};

} // namespace bench
