! Each of the module's functions, without MPI, against Fortran's own arithmetic.
module problem
    implicit none
    integer, parameter :: dp = kind(1d0)
    type :: sample
        real(dp), allocatable :: values(:)
        integer :: calls = 0
    end type
contains
    ! Least at the sample's mean.
    integer function scatter(data, point, value, gradient)
        class(*), intent(inout) :: data
        real(dp), intent(in) :: point(:)
        real(dp), intent(inout) :: value, gradient(:)
        scatter = 1
        select type (data)
        type is (sample)
            data%calls = data%calls + 1
            value = sum((point(1) - data%values)**2)
            if (size(gradient) > 0) gradient = 2*sum(point(1) - data%values)
            scatter = 0
        end select
    end function

    integer function bowl(point, value, gradient)
        real(dp), intent(in) :: point(:)
        real(dp), intent(inout) :: value, gradient(:)
        value = 1 + sum((point - [1, 2])**2)
        if (size(gradient) > 0) gradient = 2*(point - [1, 2])
        bowl = 0
    end function
end module

program caller
    use distcompute
    use problem
    implicit none
    type(distcompute_context) :: context
    character(:), allocatable :: record
    real(dp) :: a(3, 4), b(4, 2), c(3, 2), pull(3, 2), potential(2), total, point(2)
    real(dp) :: line(2, 3), component(2, 1), variance(1), mean(2), scale(2), scores(1, 3)
    real(dp), parameter :: pair(3, 2) = reshape([0, 0, 0, 0, 3, 0], [3, 2]), mass(2) = [1, 2]
    integer :: evaluations

    if (distcompute_create(context, threads=-1) /= distcompute_refused) error stop "threads"
    call distcompute_destroy(context)
    if (distcompute_create(context, card=77) /= distcompute_refused) error stop "card"
    if (index(distcompute_message(context), "has no card 77") == 0) error stop "which card"
    call distcompute_destroy(context)
    call check(distcompute_create(context, device=distcompute_device_cpu, threads=2))

    call check(distcompute_gravity(context, mass, pair, pull, potential, G=10.0_dp, &
                                   softenings=[4.0_dp, 0.0_dp], method=distcompute_method_tree, &
                                   precision=distcompute_precision_double))
    call near([pull(2, :), potential], [0.48_dp, -0.24_dp, -4.0_dp, -2.0_dp], 1e-14_dp)
    if (distcompute_gravity(context, mass, pair, a) /= distcompute_refused) error stop "shape"
    if (index(distcompute_message(context), "wrong size") == 0) error stop "message"

    block ! two bodies swap places in half a turn
        real(dp) :: x(3, 2), v(3, 2)
        x = reshape([1, 0, 0, -1, 0, 0], [3, 2])
        v = reshape([0, 1, 0, 0, -1, 0], [3, 2])
        call check(distcompute_evolve(context, [4.0_dp, 4.0_dp], x, v, [character(20) :: &
                                      "--integrator", "hermite", "--until", "3.141592653589793"]))
        call near([x(1, :), v(2, :)], [-1.0_dp, 1.0_dp, -1.0_dp, 1.0_dp], 1e-6_dp)
    end block

    call check(distcompute_sum(context, [1e300_dp, 1.0_dp, -1e300_dp], total))
    call near([total], [1.0_dp], 0.0_dp)

    call random_number(a)
    call random_number(b)
    call check(distcompute_matmul(context, a, b, c))
    call near([c], [matmul(a, b)], 1e-14_dp)
    if (distcompute_matmul(context, a, b, line) /= distcompute_refused) error stop "product"

    line = reshape([0, 0, 3, 4, 6, 8], [2, 3])
    call check(distcompute_pca(context, line, 1, component, variance, mean=mean, scores=scores))
    call near([component*5, variance, mean, scores], [real(dp) :: 3, 4, 25, 3, 4, -5, 0, 5], &
              1e-13_dp)
    call check(distcompute_pca(context, line, 1, scale=scale, standardize=.true.))
    call near(scale, [3.0_dp, 4.0_dp], 1e-14_dp)

    point = 0
    call check(distcompute_minimize(context, bowl, point, total))
    call near([point, total], [1.0_dp, 2.0_dp, 1.0_dp], 1e-6_dp)
    point = 0
    if (distcompute_minimize(context, bowl, point, evaluations=evaluations, max_evaluations=9, &
                             no_gradient=.true.) /= distcompute_stopped) error stop "search"
    if (evaluations /= 9) error stop "evaluations"
    call distcompute_interrupt(context)
    if (distcompute_minimize(context, bowl, point) /= distcompute_stopped) error stop "interrupt"

    block
        type(sample) :: first, second
        real(dp) :: x(1)
        first = sample([1.0_dp, 2.0_dp, 6.0_dp])
        second = sample([-4.0_dp, -6.0_dp])
        x = 0
        call check(distcompute_minimize(context, scatter, first, x, total, evaluations))
        call near([x, total], [3.0_dp, 14.0_dp], 1e-6_dp)
        if (first%calls /= evaluations) error stop "the objective got a copy of the data"
        call check(distcompute_minimize(context, scatter, point=x, data=second, no_gradient=.true.))
        call near(x, [-5.0_dp], 1e-5_dp)
        if (distcompute_minimize(context, scatter, total, x) /= distcompute_failed) &
            error stop "type"
    end block

    call check(distcompute_run(context, [character(9) :: "forces", "plummer:9", "--G=1e-9"], &
                               record))
    if (index(record, '"bodies": 9') == 0) error stop record
    if (index(distcompute_warnings(context), "far from bound") == 0) error stop "warnings"
    call distcompute_destroy(context)
    print "(a)", distcompute_version()

contains

    subroutine check(status)
        integer, intent(in) :: status
        if (status /= distcompute_ok) error stop distcompute_message(context)
    end subroutine

    subroutine near(found, wanted, limit)
        real(dp), intent(in) :: found(:), wanted(:), limit
        if (all(abs(found - wanted) <= limit)) return
        print *, found, "is not", wanted
        error stop
    end subroutine
end program
