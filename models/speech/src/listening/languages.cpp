#include "listening/languages.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule::speech {
namespace {

/// Those that Whisper knows, with its codes.
constexpr std::string_view kLanguageNames =
    " afrikaans=af albanian=sq amharic=am arabic=ar armenian=hy assamese=as azerbaijani=az "
    "bashkir=ba basque=eu belarusian=be bengali=bn bosnian=bs breton=br bulgarian=bg burmese=my "
    "cantonese=yue castilian=es catalan=ca chinese=zh croatian=hr czech=cs danish=da dutch=nl "
    "english=en estonian=et faroese=fo finnish=fi flemish=nl french=fr galician=gl georgian=ka "
    "german=de greek=el gujarati=gu haitian=ht haitian_creole=ht hausa=ha hawaiian=haw hebrew=he "
    "hindi=hi hungarian=hu icelandic=is indonesian=id italian=it japanese=ja javanese=jw "
    "kannada=kn kazakh=kk khmer=km korean=ko lao=lo latin=la latvian=lv letzeburgesch=lb "
    "lingala=ln lithuanian=lt luxembourgish=lb macedonian=mk malagasy=mg malay=ms malayalam=ml "
    "maltese=mt mandarin=zh maori=mi marathi=mr moldavian=ro moldovan=ro mongolian=mn myanmar=my "
    "nepali=ne norwegian=no nynorsk=nn occitan=oc panjabi=pa pashto=ps persian=fa polish=pl "
    "portuguese=pt punjabi=pa pushto=ps romanian=ro russian=ru sanskrit=sa serbian=sr shona=sn "
    "sindhi=sd sinhala=si sinhalese=si slovak=sk slovenian=sl somali=so spanish=es sundanese=su "
    "swahili=sw swedish=sv tagalog=tl tajik=tg tamil=ta tatar=tt telugu=te thai=th tibetan=bo "
    "turkish=tr turkmen=tk ukrainian=uk urdu=ur uzbek=uz valencian=ca vietnamese=vi welsh=cy "
    "yiddish=yi yoruba=yo ";

constexpr std::string_view kTwoLetterCodes =
    "aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da"
    " de dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu "
    "hy hz ia id ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb"
    " lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj "
    "om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg sh si sk sl sm sn so sq sr ss st su"
    " sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh "
    "zu";

}  // namespace

std::string language_code(std::string_view name, const std::vector<std::string>& codes) {
  std::string code = ascii_lower(name);
  std::ranges::replace(code, ' ', '_');
  if (const size_t found = kLanguageNames.find(" " + code + "="); found != code.npos) {
    const size_t start = found + code.size() + 2;
    code = kLanguageNames.substr(start, kLanguageNames.find(' ', start) - start);
  }
  if (std::ranges::count(codes, code) != 0) return code;
  refuse("unknown language {}; this model takes {}", in_quotes(name), join(codes, " "));
}

std::vector<std::string> two_letter_codes() { return split_text(kTwoLetterCodes, ' '); }

}  // namespace ferrule::speech
