# The firmware of an exported image. It starts the threads, switches among the contexts of a
# work-group, and ends the run. firmware.rs defines the names in capitals.
#
# s0 is the block of the present context. No other register survives the kernel's code.

SERIAL_STATUS = 0xffff0040
SERIAL_DATA = 0xffff0048

# Control registers, which each thread has for itself.
FIRST_BLOCK = SCRATCH_0
WHO_RUNS = SCRATCH_1

# The states of a context, beside NEW. They are bits, so that a team's can be merged.
ENDED = 0
AT_BARRIER = 1
READY = 2
STATES = AT_BARRIER | READY

        .text
# Every thread begins here: thread 0 at reset, and the others when that resumes them.
_start: lea s2, trapped
        setcr s2, TRAP_HANDLER
        getcr s1, THREAD_ID
        bnz s1, 1f
        getcr s3, CYCLE_COUNT
        li s2, ALL_THREADS
        setcr s2, RESUME_THREADS
        li s2, STARTED_AT
        store_32 s3, (s2)
1:      li s2, BYTES_PER_THREAD
        mull_i s1, s1, s2
        li s0, BLOCKS
        add_i s0, s0, s1
        setcr s0, FIRST_BLOCK
.if TEAM_SIZE
        b begin_group
.endif

enter:  load_32 s1, ENTRY(s0)
        b s1

# A context that still has a wavefront has left because that needs another entry.
exited: load_32 s1, NEXT(s0)
        load_32 s2, END(s0)
        cmplt_u s1, s1, s2
        bnz s1, enter
.if TEAM_SIZE == 0

# Contexts claim their own work. One that yields lets the thread's next one run. One that has ended
# shows that no work is left, so no new context is worth starting then.
        move s1, ENDED
        move s2, READY
        b switch
at_barrier:
yielded:
        move s1, READY
        move s2, READY | NEW
switch: store_32 s1, STATE(s0)
        move s3, s0
1:      load_32 s0, FOLLOWER(s0)
        bnz s0, 2f
        getcr s0, FIRST_BLOCK
2:      load_32 s1, STATE(s0)
        and s1, s1, s2
        bz s1, 3f
        load_32 s1, RESUME_AT(s0)
        b s1
3:      cmpne_i s1, s0, s3
        bnz s1, 1b
        b finished
.else

# A team goes through a work-group in rounds. In each, every thread runs those of its contexts that
# can go on, each until it parks or ends.
        move s1, ENDED
        b parked
yielded:
        move s1, READY
        b parked
at_barrier:
        move s1, AT_BARRIER
parked: store_32 s1, STATE(s0)
next_context:
        load_32 s0, FOLLOWER(s0)
        bz s0, end_round
try_context:
        load_32 s1, STATE(s0)
        load_32 s3, RESUME_AT(s0)
        getcr s2, WHO_RUNS
        and s1, s1, s2
        bz s1, next_context
        b s3

# Merges the states of all the team's contexts into s1.
end_round:
        getcr s0, FIRST_BLOCK
        move s1, ENDED
        move s2, s0
1:      load_32 s3, STATE(s2)
        load_32 s2, FOLLOWER(s2)
        or s1, s1, s3
        bnz s2, 1b
.if TEAM_SIZE > 1
        # The first line of the meeting counts the threads that have come, above their states. The
        # last to come clears it, and puts the states into the second, below a new serial number.
        load_32 s4, MEETING(s0)
        load_32 s5, LINE_BYTES(s4)
        membar
1:      load_sync s2, (s4)
        or s2, s2, s1
        add_i s2, s2, STATES + 1
        cmplt_u s6, s2, TEAM_SIZE * (STATES + 1)
        move s3, s2
        bnz s6, 2f
        move s3, 0
2:      store_sync s3, (s4)
        bz s3, 1b
        bnz s6, 3f
        and s2, s2, STATES
        or s3, s5, STATES
        add_i s3, s3, 1
        or s3, s3, s2
        store_32 s3, LINE_BYTES(s4)
3:      load_32 s1, LINE_BYTES(s4)
        cmpeq_i s2, s1, s5
        bnz s2, 3b
        and s1, s1, STATES
.endif
        # The barrier opens only when no context can run without that.
        bz s1, next_group
        and s2, s1, READY
        bz s2, begin_round
        move s1, READY
begin_round:
        setcr s1, WHO_RUNS
        getcr s0, FIRST_BLOCK
        b try_context

next_group:
        load_32 s1, GROUP(s0)
        add_i s1, s1, TEAMS
        store_32 s1, GROUP(s0)
        li s2, GROUPS
        cmplt_u s2, s1, s2
        bz s2, finished
begin_group:
        load_32 s2, GROUP(s0)
        mull_i s2, s2, PLACES
        move s1, READY
1:      load_32 s3, PLACE(s0)
        load_32 s4, ENTRY(s0)
        add_i s3, s3, s2
        store_32 s3, NEXT(s0)
        add_i s3, s3, 1
        store_32 s3, END(s0)
        store_32 s4, RESUME_AT(s0)
        store_32 s1, STATE(s0)
        load_32 s0, FOLLOWER(s0)
        bnz s0, 1b
        b begin_round
.endif

# The last thread to finish ends the run.
finished:
        membar
        li s4, RUNNING
1:      load_sync s1, (s4)
        sub_i s1, s1, 1
        move s2, s1
        store_sync s2, (s4)
        bz s2, 1b
        bnz s1, stop_thread
        getcr s1, CYCLE_COUNT
        li s2, STARTED_AT
        load_32 s2, (s2)
        sub_i s1, s1, s2
        li s2, CYCLES
        store_32 s1, (s2)
print:
.if PRINTER
        li s0, PRINTER
        b enter
.endif
flush:  membar
        li s1, RESULTS
        li s2, RESULTS_END
1:      dflush s1
        add_i s1, s1, LINE_BYTES
        cmplt_u s3, s1, s2
        bnz s3, 1b
        membar
        move s1, -1
        setcr s1, SUSPEND_THREADS
        b .

stop_thread:
        getcr s1, THREAD_ID
        move s2, 1
        shl s2, s2, s1
        setcr s2, SUSPEND_THREADS
        b .

# The first thread that traps stops the others, says why, and ends the run.
trapped:
        li s4, HAS_FAILED
1:      load_sync s1, (s4)
        bnz s1, stop_thread
        move s2, 1
        store_sync s2, (s4)
        bz s2, 1b
        getcr s1, THREAD_ID
        move s2, 1
        shl s2, s2, s1
        xor s2, s2, -1
        setcr s2, SUSPEND_THREADS

        li s4, CAUSES
        getcr s1, TRAP_CAUSE
        cmpeq_i s1, s1, SYSCALL
        bz s1, 2f
        getcr s1, SYSCALL_NUMBER
        mull_i s1, s1, CAUSE_BYTES
        add_i s4, s4, s1
2:      load_u8 s1, (s4)
        bz s1, 3f
        call put_character
        add_i s4, s4, 1
        b 2b
3:      getcr s4, TRAP_PC
        move s5, 28
4:      shr s1, s4, s5
        and s1, s1, 15
        cmplt_u s2, s1, 10
        add_i s1, s1, '0'
        bnz s2, 5f
        add_i s1, s1, 'a' - '0' - 10
5:      call put_character
        sub_i s5, s5, 4
        cmpge_i s2, s5, 0
        bnz s2, 4b
        move s1, '\n'
        call put_character
        b print

# Sends s1 to the console, and overwrites s2 and s3.
put_character:
        li s2, SERIAL_STATUS
1:      load_32 s3, (s2)
        and s3, s3, 1
        bz s3, 1b
        store_32 s1, SERIAL_DATA - SERIAL_STATUS(s2)
        ret
