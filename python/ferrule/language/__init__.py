"""Language models: generating text, chats and LoRA adapters."""

from .._core._language import Evaluation as Evaluation
from .._core._language import FinetunePlan as FinetunePlan
from .._core._language import FinetuneResult as FinetuneResult
from .._core._language import FinetuneStep as FinetuneStep
from .._core._language import Generation as Generation
from .._core._language import Tokenizer as Tokenizer
from .._core._language import finetune as finetune
from .._core._language import perplexity as perplexity
from .._core._language import plan_finetune as plan_finetune
from ._model import Chat as Chat
from ._model import Model as Model
from ._stream import Stream as Stream
