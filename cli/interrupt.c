#include "cli/interrupt.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "cli/cli.h"

// What a main thread usually has, and the limits on a model's nesting assume.
enum { STACK_BYTES = 8 << 20 };

// A signal handler has no context, and an abandoned thread outlives its caller's stack.
static struct {
    void (*work)(void *);
    void *context;
    sem_t news; // of the work's end or of Ctrl-C
    atomic_bool finished, interrupted;
} call;

static const char *_Atomic unfinished_file;
static atomic_bool is_being_named, is_ending;

static const int other_fatal_signals[] = {SIGHUP,  SIGQUIT, SIGXCPU, SIGALRM, SIGVTALRM, SIGUSR1,
                                          SIGUSR2, SIGABRT, SIGPWR,  SIGPROF, SIGIO};

static void handle(int signal, void (*handler)(int)) {
    sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

static void discard_unfinished_file(void) {
    is_ending = true;
    while (is_being_named)
        sched_yield();
    const char *path = unfinished_file;
    if (path)
        unlink(path);
}

static void end_process(int signal) {
    discard_unfinished_file();
    if (signal == SIGINT)
        _exit(STATUS_INTERRUPTED);
    handle(signal, SIG_DFL);
    raise(signal);
}

static bool is_ignored(int signal) {
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void interrupt_start(void) {
    handle(SIGINT, end_process);
    handle(SIGTERM, end_process);
    for (int i = 0; i < COUNT_OF(other_fatal_signals); i++)
        if (!is_ignored(other_fatal_signals[i])) // as SIGHUP is under nohup
            handle(other_fatal_signals[i], end_process);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        if (!is_ignored(signal))
            handle(signal, end_process);
    atexit(discard_unfinished_file); // when memory runs out
    handle(SIGPIPE, end_process);    // a closed pipe ends us quietly, whatever our parent chose
    handle(SIGXFSZ, SIG_IGN);        // `ulimit -f` fails the write, as a full disk does
}

void interrupt_discards(const char *path) {
    unfinished_file = path;
}

// Another thread may take a signal at any time, and must not look for the name just before it
// exists.
bool interrupt_links(const char *from) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    is_being_named = true;
    bool ends = is_ending;
    bool linked =
        !ends && linkat(AT_FDCWD, from, AT_FDCWD, unfinished_file, AT_SYMLINK_FOLLOW) == 0;
    is_being_named = false;
    if (ends)
        pause();
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return linked;
}

static void on_interrupt(int signal) {
    (void)signal;
    call.interrupted = true;
    sem_post(&call.news);
}

void interrupt_catch(void) {
    sem_init(&call.news, 0, 0);
    handle(SIGINT, on_interrupt);
}

void interrupt_catch_termination(void) {
    interrupt_catch();
    handle(SIGTERM, on_interrupt);
}

bool interrupt_release(void) {
    if (!call.interrupted)
        handle(SIGINT, end_process);
    return call.interrupted;
}

bool interrupt_came(void) {
    return call.interrupted;
}

static void *do_work(void *unused) {
    call.work(call.context);
    call.finished = true;
    sem_post(&call.news);
    return unused;
}

static bool start_thread(pthread_t *thread) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool started = pthread_create(thread, &attributes, do_work, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

bool interrupt_call(void (*work)(void *), void *context) {
    if (call.interrupted)
        return false;
    call.work = work;
    call.context = context;
    call.finished = false;
    pthread_t thread;
    if (!start_thread(&thread)) {
        work(context); // Ctrl-C then has to wait for it
        return true;
    }
    while (!call.finished && !call.interrupted)
        sem_wait(&call.news);
    return call.finished && pthread_join(thread, NULL) == 0;
}
