"""From a recogniser's messages to stream events, with no vendor's SDK."""

from deixis.adapters.assemblyai import AssemblyAI
from deixis.adapters.aws import AWS
from deixis.adapters.azure import Azure
from deixis.adapters.base import Adapter
from deixis.adapters.deepgram import Deepgram
from deixis.adapters.google import Google
from deixis.adapters.vosk import Vosk

__all__ = ["AWS", "Adapter", "AssemblyAI", "Azure", "Deepgram", "Google", "Vosk"]
