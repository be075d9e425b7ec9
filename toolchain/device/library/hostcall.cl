// Requests to the host, in the protocol of ROCm's runtime: `printf`, `assert`, `malloc` and `free`.
//
// A wave pops a packet from the buffer's free stack, fills one row of it for each active lane, pushes
// it on the ready stack and rings the doorbell. The host clears the packet's flag when it has replied.

#ifdef WAVETANK_CODE_OBJECT_V4
enum { PRINTF_ARGUMENT_INDEX = 3, HOSTCALL_ARGUMENT_INDEX = 3 };
#else
enum { PRINTF_ARGUMENT_INDEX = 9, HOSTCALL_ARGUMENT_INDEX = 10 };
#endif
#define HIDDEN_POINTER(index) (((global void *constant *)__builtin_amdgcn_implicitarg_ptr())[index])

#define HOST_SCOPE __MEMORY_SCOPE_SYSTEM

enum { PRINTF_SERVICE = 2, MEMORY_SERVICE = 3 };

typedef struct {
  ulong kind, value;
  global ulong *mailbox;
  uint event_id;
} Signal;

typedef struct {
  ulong next, active_lanes;
  uint service, is_pending;
} PacketHeader;

// A reference to a packet has its index under `index_mask`, and above that a count of its uses.
typedef struct {
  global PacketHeader *headers;
  global ulong (*payloads)[64][8];
  global Signal *doorbell;
  ulong free_stack, ready_stack, index_mask;
} HostcallBuffer;

static ulong pop_packet(global HostcallBuffer *buffer) {
  ulong top = __scoped_atomic_load_n(&buffer->free_stack, __ATOMIC_ACQUIRE, HOST_SCOPE);
  for (;; __builtin_amdgcn_s_sleep(1)) {
    const ulong next = __scoped_atomic_load_n(&buffer->headers[top & buffer->index_mask].next,
                                              __ATOMIC_RELAXED, HOST_SCOPE);
    if (__scoped_atomic_compare_exchange_n(&buffer->free_stack, &top, next, false, __ATOMIC_ACQUIRE,
                                           __ATOMIC_ACQUIRE, HOST_SCOPE))
      return top;
  }
}

static void push_packet(global ulong *stack, ulong packet, global PacketHeader *header) {
  ulong top = __scoped_atomic_load_n(stack, __ATOMIC_RELAXED, HOST_SCOPE);
  for (;; __builtin_amdgcn_s_sleep(1)) {
    __scoped_atomic_store_n(&header->next, top, __ATOMIC_RELAXED, HOST_SCOPE);
    if (__scoped_atomic_compare_exchange_n(stack, &top, packet, false, __ATOMIC_RELEASE,
                                           __ATOMIC_RELAXED, HOST_SCOPE))
      return;
  }
}

static void ring_doorbell(global Signal *signal) {
  __scoped_atomic_fetch_add(&signal->value, 1, __ATOMIC_RELEASE, HOST_SCOPE);
  if (!signal->mailbox) return;
  __scoped_atomic_store_n(signal->mailbox, signal->event_id, __ATOMIC_RELEASE, HOST_SCOPE);
  enum { INTERRUPT_MESSAGE = 1 };
  __builtin_amdgcn_s_sendmsg(INTERRUPT_MESSAGE,
                             __builtin_amdgcn_readfirstlane(signal->event_id & 0xff));
}

// Returns the first word of this lane's reply.
static __attribute__((always_inline)) ulong call_host(uint service, ulong8 request) {
  global HostcallBuffer *buffer = HIDDEN_POINTER(HOSTCALL_ARGUMENT_INDEX);
  uint lane = __ockl_lane_u32();
  // Keeps the optimizer from carrying one call's choice of leader into another, with other lanes.
  __asm__ volatile("" : "+v"(lane));
  const bool is_leader = lane == __builtin_amdgcn_readfirstlane(lane);

  const uint2 popped = as_uint2(is_leader ? pop_packet(buffer) : 0);
  const ulong packet = as_ulong(
      (uint2)(__builtin_amdgcn_readfirstlane(popped.x), __builtin_amdgcn_readfirstlane(popped.y)));
  const ulong index = packet & buffer->index_mask, active_lanes = __builtin_amdgcn_ballot_w64(true);
  global PacketHeader *header = &buffer->headers[index];
  global ulong *row = buffer->payloads[index][lane];
#pragma unroll
  for (int word = 0; word < 8; word++) row[word] = request[word];
  if (is_leader) {
    header->active_lanes = active_lanes, header->service = service, header->is_pending = 1;
    push_packet(&buffer->ready_stack, packet, header);
    ring_doorbell(buffer->doorbell);
  }

  while (__builtin_amdgcn_readfirstlane(
             __scoped_atomic_load_n(&header->is_pending, __ATOMIC_ACQUIRE, HOST_SCOPE)) &
         1)
    __builtin_amdgcn_s_sleep(1);
  const ulong reply = row[0];
  if (is_leader) {
    // A reference of 0 would mean an empty stack.
    const ulong use = buffer->index_mask + 1;
    push_packet(&buffer->free_stack, packet + use == 0 ? use : packet + use, header);
  }
  return reply;
}

// A message takes several packets. The first word of each has these fields, and the message's id.
enum { BEGINS_MESSAGE = 1, ENDS_MESSAGE = 2, WORD_COUNT_SHIFT = 5, MAX_WORD_COUNT = 7 };

ulong __ockl_printf_append_args(ulong message, uint count, ulong a, ulong b, ulong c, ulong d,
                                ulong e, ulong f, ulong g, uint is_last) {
  message &= ~(ulong)(MAX_WORD_COUNT << WORD_COUNT_SHIFT);
  message |= count << WORD_COUNT_SHIFT | (is_last ? ENDS_MESSAGE : 0);
  return call_host(PRINTF_SERVICE, (ulong8)(message, a, b, c, d, e, f, g));
}

// `size` includes the terminator. A null `text` is sent as an empty string.
ulong __ockl_printf_append_string_n(ulong message, const char *text, ulong size, uint is_last) {
  if (!text) return __ockl_printf_append_args(message, 1, 0, 0, 0, 0, 0, 0, 0, is_last);
  do {
    const uint part_size = min(size, 8UL * MAX_WORD_COUNT);
    ulong words[MAX_WORD_COUNT] = {0};
#pragma unroll
    for (uint word = 0; word < MAX_WORD_COUNT; word++) {
#pragma nounroll
      for (uint byte = min(part_size, 8 * word + 8); byte > 8 * word; byte--)
        words[word] = words[word] << 8 | (uchar)text[byte - 1];
    }
    text += part_size, size -= part_size;
    message =
        __ockl_printf_append_args(message, (part_size + 7) / 8, words[0], words[1], words[2],
                                  words[3], words[4], words[5], words[6], is_last && size == 0);
  } while (size != 0);
  return message;
}

static ulong begin_message(bool is_stderr) {
  return __ockl_printf_append_args(BEGINS_MESSAGE, 1, is_stderr, 0, 0, 0, 0, 0, 0, false);
}
ulong __ockl_printf_begin(ulong version) { return begin_message(false); }
ulong __ockl_fprintf_stderr_begin(void) { return begin_message(true); }

ulong __ockl_fprintf_append_args(ulong message, uint count, ulong a, ulong b, ulong c, ulong d,
                                 ulong e, ulong f, ulong g, uint is_last) {
  return __ockl_printf_append_args(message, count, a, b, c, d, e, f, g, is_last);
}
ulong __ockl_fprintf_append_string_n(ulong message, const char *text, ulong size, uint is_last) {
  return __ockl_printf_append_string_n(message, text, size, is_last);
}

// ROCm divides slabs on the device. Here the host allocates each block, so its bounds are checked.
ulong __ockl_dm_alloc(ulong size) {
  return size == 0 ? 0 : call_host(MEMORY_SERVICE, (ulong8)(0, size, 0, 0, 0, 0, 0, 0));
}
void __ockl_dm_dealloc(ulong address) {
  if (address != 0) call_host(MEMORY_SERVICE, (ulong8)(address, 0, 0, 0, 0, 0, 0, 0));
}

// OpenCL's `printf`, and HIP's with -mprintf-kind=buffered, append records to this buffer instead.
typedef struct {
  uint used_size, capacity;
  char records[];
} PrintfBuffer;

global char *__printf_alloc(uint size) {
  global PrintfBuffer *buffer = HIDDEN_POINTER(PRINTF_ARGUMENT_INDEX);
  uint offset = __scoped_atomic_load_n(&buffer->used_size, __ATOMIC_RELAXED, HOST_SCOPE);
  do {
    if (sizeof(PrintfBuffer) + offset + size > buffer->capacity) return 0;
  } while (!__scoped_atomic_compare_exchange_n(&buffer->used_size, &offset, offset + size, false,
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED, HOST_SCOPE));
  return buffer->records + offset;
}
