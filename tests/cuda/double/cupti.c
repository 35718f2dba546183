// The double's CUPTI. It hands over a buffer when that is full or flushed.
#include <cupti.h>
#include <string.h>

#include "tests/cuda/double/device.h"

enum { MOST_IDS = 8, RECORDS_IN_BUFFER = 100 };

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static uint64_t external_ids[MOST_IDS];
static int external_count;
static size_t dropped_records;

static struct {
    uint8_t *bytes;
    size_t size, used;
    int records;
} buffer_in_use;

static size_t record_bytes(const CUpti_Activity *record) {
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(CUpti_ActivityKernel10);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: return sizeof(CUpti_ActivityExternalCorrelation);
    default: return sizeof(CUpti_ActivityAPI);
    }
}

static void hand_over(void) {
    if (buffer_in_use.bytes)
        complete(NULL, 0, buffer_in_use.bytes, buffer_in_use.size, buffer_in_use.used);
    memset(&buffer_in_use, 0, sizeof buffer_in_use);
}

static void add_record(const void *record) {
    if (!enabled[((const CUpti_Activity *)record)->kind])
        return;
    size_t bytes = record_bytes(record), limit;
    if (buffer_in_use.used + bytes > buffer_in_use.size ||
        buffer_in_use.records == RECORDS_IN_BUFFER) {
        hand_over();
        request(&buffer_in_use.bytes, &buffer_in_use.size, &limit);
    }
    memcpy(buffer_in_use.bytes + buffer_in_use.used, record, bytes);
    buffer_in_use.used += bytes;
    buffer_in_use.records++;
}

// As in the real one, only a call that is itself recorded gets its external id.
static void record_call(unsigned correlation) {
    if (enabled[CUPTI_ACTIVITY_KIND_DRIVER] && external_count > 0)
        add_record(&(CUpti_ActivityExternalCorrelation){
            .kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
            .externalKind = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0,
            .externalId = external_ids[external_count - 1],
            .correlationId = correlation,
        });
    add_record(
        &(CUpti_ActivityAPI){.kind = CUPTI_ACTIVITY_KIND_DRIVER, .correlationId = correlation});
}

static bool records_are(const char *fate) {
    return strcmp(device_text("RECORDS", ""), fate) == 0;
}

// A memset shows as a kernel, which a driver may well use for it, and all kernels have one name.
static void record_work(const Work *work) {
    if (work->kind == WORK_EVENT || !enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] ||
        records_are("withheld"))
        return;
    static long count;
    if (records_are("dropped") && count++ % 2) {
        dropped_records++;
        return;
    }
    add_record(&(CUpti_ActivityKernel10){
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .name = "kernel",
        .start = records_are("untimed") ? 0 : (uint64_t)work->start,
        .end = records_are("untimed") ? 0 : (uint64_t)work->end,
        .correlationId = work->correlation,
    });
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str) {
    *str = result == CUPTI_ERROR_UNKNOWN ? "CUPTI_ERROR_UNKNOWN" : "a refusal by the test double";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    REQUIRE(funcBufferRequested && funcBufferCompleted, CUPTI_ERROR_INVALID_PARAMETER);
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    device_observer = (Observer){record_call, record_work};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                   uint64_t id) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    REQUIRE(kind == CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, CUPTI_ERROR_INVALID_PARAMETER);
    REQUIRE(external_count < MOST_IDS, CUPTI_ERROR_INVALID_OPERATION);
    external_ids[external_count++] = id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                  uint64_t *lastId) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    REQUIRE(kind == CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, CUPTI_ERROR_INVALID_PARAMETER);
    REQUIRE(external_count > 0, CUPTI_ERROR_QUEUE_EMPTY);
    external_count--;
    if (lastId)
        *lastId = external_ids[external_count];
    return CUPTI_SUCCESS;
}

// It does not wait for the device.
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    REQUIRE(flag <= CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, CUPTI_ERROR_INVALID_PARAMETER);
    hand_over();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    uint8_t *next = *record ? (uint8_t *)*record + record_bytes(*record) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId,
                                              size_t *dropped) {
    MAY_FAIL(CUPTI_ERROR_UNKNOWN);
    REQUIRE(!context && streamId == 0, CUPTI_ERROR_INVALID_PARAMETER);
    *dropped = dropped_records;
    dropped_records = 0;
    return CUPTI_SUCCESS;
}
