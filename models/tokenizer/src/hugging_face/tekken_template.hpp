#pragma once

#include <string_view>

namespace ferrule::tokenizer {

/// A tekken.json has no template. This gives mistral-common's tokens for its versions 7 to 13,
/// which join the neighbouring messages of the user or the model. A message's `audio` has the
/// number of embeddings of each of its recordings.
inline constexpr std::string_view kTekkenTemplate = R"jinja(
{%- if tools or messages | selectattr('tool_calls') | list -%}
  {{ raise_exception('tools are not supported with a tekken.json') }}
{%- endif -%}
{%- if version < 13 and messages | selectattr('audio') | list
    and messages | selectattr('role', 'eq', 'system') | list -%}
  {{ raise_exception('this model takes no system prompt in a chat with audio') }}
{%- endif -%}
{%- set turn = namespace(texts=[]) -%}
<s>
{%- for message in messages -%}
  {%- if message.content is not string -%}
    {{ raise_exception('the content of each message must be a text') }}
  {%- endif -%}
  {%- set ends_turn = loop.last or loop.nextitem.role != message.role -%}
  {%- if message.role == 'system' -%}
    [SYSTEM_PROMPT]{{ message.content }}[/SYSTEM_PROMPT]
  {%- elif message.role == 'user' -%}
    {%- if loop.first or loop.previtem.role != 'user' -%}[INST]{%- endif -%}
    {%- for count in message.audio or [] -%}
      {{ turn.texts | join('\n\n') }}[BEGIN_AUDIO]
      {%- for _ in range(count) -%}[AUDIO]{%- endfor -%}
      {%- set turn.texts = [] -%}
    {%- endfor -%}
    {%- set turn.texts = turn.texts + ([message.content] if message.content else []) -%}
    {%- if ends_turn -%}{{ turn.texts | join('\n\n') }}[/INST]{%- endif -%}
  {%- elif message.role == 'assistant' -%}
    {%- set turn.texts = turn.texts + ([message.content] if message.content else []) -%}
    {%- if ends_turn -%}{{ (turn.texts | join('\n\n')).rstrip(' ') }}</s>{%- endif -%}
  {%- else -%}
    {{ raise_exception('the roles are system, user and assistant, and not ' ~ message.role) }}
  {%- endif -%}
  {%- if ends_turn -%}{%- set turn.texts = [] -%}{%- endif -%}
{%- endfor -%}
)jinja";

}  // namespace ferrule::tokenizer
