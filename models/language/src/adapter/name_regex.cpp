#include "adapter/name_regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/refuse.hpp"

namespace ferrule::language {

NameRegex::NameRegex(std::string expression) : expression_(std::move(expression)) {
  // Names are short, so no real pattern comes near this limit.
  const std::string bounded = "(*LIMIT_MATCH=100000)(?:" + expression_ + ")";
  int status = 0;
  size_t offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(bounded.data()), bounded.size(),
                            PCRE2_ANCHORED | PCRE2_ENDANCHORED, &status, &offset, nullptr),
              pcre2_code_free);
  if (!code_) refuse("{} is not a valid regular expression", in_quotes(expression_));
}

bool NameRegex::matches(std::string_view name) const {
  const std::shared_ptr<pcre2_match_data> data(pcre2_match_data_create(1, nullptr),
                                               pcre2_match_data_free);
  if (!data) throw std::bad_alloc();
  const int status = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                 reinterpret_cast<PCRE2_SPTR>(name.data()), name.size(), 0, 0,
                                 data.get(), nullptr);
  if (status >= 0 || status == PCRE2_ERROR_NOMATCH) return status >= 0;
  refuse("the regular expression {} backtracks too much on {}", in_quotes(expression_),
         in_quotes(name));
}

}  // namespace ferrule::language
