#pragma once

#include <boost/lexical_cast/try_lexical_convert.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// What follows a benchmark's name on the command line: `name=value` settings, and other words.
class Arguments {
public:
    Arguments(int argc, char** argv) : words_(argv + std::min(argc, 2), argv + argc) {}

    /// Removes the setting and gives its value.
    template <class Value>
    Value take(const std::string& name, Value fallback) {
        const auto found = std::ranges::find_if(
            words_, [&](const std::string& word) { return word.starts_with(name + '='); });
        if (found != words_.end()) {
            if (!boost::conversion::try_lexical_convert(found->substr(name.size() + 1), fallback)) {
                throw std::invalid_argument{"cannot read the value in " + *found};
            }
            words_.erase(found);
        }
        return fallback;
    }

    std::vector<std::string> take_rest() { return std::exchange(words_, {}); }

    void require_all_taken() const {
        if (!words_.empty()) {
            throw std::invalid_argument{"unknown argument " + words_.front()};
        }
    }

private:
    std::vector<std::string> words_;
};

} // namespace bench
