"""Which of Kafka's errors are worth trying again: all but those that are known to last."""

from confluent_kafka import KafkaError, KafkaException

from worker.errors import EStreamError, TryAgainError

_LASTING = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.RECORD_LIST_TOO_LARGE,
    KafkaError.INVALID_RECORD,
    KafkaError._UNSUPPORTED_FEATURE,
    KafkaError._NOT_IMPLEMENTED,  # such as an unknown compression codec
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
)


def classified(failure: KafkaException | KafkaError) -> EStreamError:
    error = failure.args[0] if isinstance(failure, KafkaException) else failure
    kind = EStreamError if error.code() in _LASTING else TryAgainError
    return kind(f"Kafka says: {error.str()}")
