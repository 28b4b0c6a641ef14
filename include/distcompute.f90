! distcompute.h for Fortran 2018. Compile this file with your program, and link with -ldistcompute.
!
! Each function returns a status. Arrays are in Fortran's order, so what the header calls a row is a
! column here: each rank passes its own part of the last dimension. Shapes that do not match are
! refused on all ranks.
module distcompute
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: distcompute_context, distcompute_objective, distcompute_version, distcompute_create, &
              distcompute_destroy, distcompute_message, distcompute_warnings, &
              distcompute_interrupt, distcompute_run, distcompute_gravity, distcompute_sum, &
              distcompute_matmul, distcompute_pca, distcompute_minimize, distcompute_evolve, &
              distcompute_data_objective

    integer, parameter, public :: &
        distcompute_ok = 0, distcompute_failed = 1, distcompute_refused = 2, &
        distcompute_stopped = 75, &
        distcompute_device_auto = 0, distcompute_device_cpu = 1, distcompute_device_gpu = 2, &
        distcompute_method_auto = 0, distcompute_method_direct = 1, distcompute_method_tree = 2, &
        distcompute_precision_auto = 0, distcompute_precision_single = 1, &
        distcompute_precision_double = 2

    integer, parameter :: dp = c_double, long = c_int64_t

    type :: distcompute_context
        type(c_ptr) :: handle = c_null_ptr
    end type

    abstract interface
        ! This rank's share of the value and the gradient, which is empty with no_gradient.
        integer function distcompute_objective(point, value, gradient)
            import
            real(dp), intent(in) :: point(:)
            real(dp), intent(inout) :: value, gradient(:)
        end function

        ! The same with the `data` that distcompute_minimize got: a scalar of any type.
        integer function distcompute_data_objective(data, point, value, gradient)
            import
            class(*), intent(inout) :: data
            real(dp), intent(in) :: point(:)
            real(dp), intent(inout) :: value, gradient(:)
        end function
    end interface

    ! (context, objective, point, ...), or (context, objective, data, point, ...).
    interface distcompute_minimize
        module procedure minimize_plain, minimize_with_data
    end interface

    ! One of the two procedures is set.
    type :: objective_holder
        procedure(distcompute_objective), pointer, nopass :: plain => null()
        procedure(distcompute_data_objective), pointer, nopass :: with_data => null()
        class(*), pointer :: data => null()
    end type

    type, bind(c) :: context_options
        integer(c_size_t) :: size = 0
        integer(c_int32_t) :: device = 0, threads = 0
        integer(long) :: memory = 0, gpu_memory = 0
        integer(c_int32_t) :: has_card = 0, card = 0
    end type

    type, bind(c) :: gravity_options
        integer(c_size_t) :: size = 0
        integer(c_int32_t) :: method = 0, precision = 0
        real(dp) :: G = 0, theta = 0, softening = 0
        type(c_ptr) :: softenings = c_null_ptr
    end type

    type, bind(c) :: pca_options
        integer(c_size_t) :: size = 0
        integer(long) :: standardize = 0
    end type

    type, bind(c) :: minimize_options
        integer(c_size_t) :: size = 0
        integer(long) :: max_evaluations = 0, no_gradient = 0
    end type

    interface
        integer(c_size_t) function strlen(text) bind(c)
            import
            type(c_ptr), value :: text
        end function

        type(c_ptr) function c_version() bind(c, name="distcompute_version")
            import
        end function

        integer(c_int) function c_create(options, context) bind(c, name="distcompute_create")
            import
            type(context_options), intent(in) :: options
            type(c_ptr), intent(out) :: context
        end function

        integer(c_int) function c_create_mpi(communicator, options, context) &
            bind(c, name="distcompute_create_mpi")
            import
            integer(c_int), value :: communicator
            type(context_options), intent(in) :: options
            type(c_ptr), intent(out) :: context
        end function

        subroutine c_destroy(context) bind(c, name="distcompute_destroy")
            import
            type(c_ptr), value :: context
        end subroutine

        type(c_ptr) function c_message(context) bind(c, name="distcompute_message")
            import
            type(c_ptr), value :: context
        end function

        type(c_ptr) function c_warnings(context) bind(c, name="distcompute_warnings")
            import
            type(c_ptr), value :: context
        end function

        subroutine c_interrupt(context) bind(c, name="distcompute_interrupt")
            import
            type(c_ptr), value :: context
        end subroutine

        integer(c_int) function c_run(context, count, arguments, record) &
            bind(c, name="distcompute_run")
            import
            type(c_ptr), value :: context
            integer(c_int), value :: count
            type(c_ptr), intent(in) :: arguments(*)
            type(c_ptr), intent(out) :: record
        end function

        integer(c_int) function c_gravity(context, options, count, mass, position, acceleration, &
                                          potential) bind(c, name="distcompute_gravity")
            import
            type(c_ptr), value :: context
            type(gravity_options), intent(in) :: options
            integer(long), value :: count
            real(dp), intent(in) :: mass(*), position(*)
            real(dp), intent(out), optional :: acceleration(*), potential(*)
        end function

        integer(c_int) function c_evolve(context, count, mass, softenings, position, velocity, &
                                         option_count, options, record) &
            bind(c, name="distcompute_evolve")
            import
            type(c_ptr), value :: context
            integer(long), value :: count
            real(dp), intent(in) :: mass(*)
            real(dp), intent(in), optional :: softenings(*)
            real(dp), intent(inout) :: position(*), velocity(*)
            integer(c_int), value :: option_count
            type(c_ptr), intent(in) :: options(*)
            type(c_ptr), intent(out) :: record
        end function

        integer(c_int) function c_sum(context, count, values, total) bind(c, name="distcompute_sum")
            import
            type(c_ptr), value :: context
            integer(long), value :: count
            real(dp), intent(in) :: values(*)
            real(dp), intent(out) :: total
        end function

        integer(c_int) function c_matmul(context, rows, inner, columns, a, b_rows, b, c) &
            bind(c, name="distcompute_matmul")
            import
            type(c_ptr), value :: context
            integer(long), value :: rows, inner, columns, b_rows
            real(dp), intent(in) :: a(*), b(*)
            real(dp), intent(out) :: c(*)
        end function

        integer(c_int) function c_pca(context, options, rows, columns, table, count, components, &
                                      variances, variance_ratios, mean, scale, scores) &
            bind(c, name="distcompute_pca")
            import
            type(c_ptr), value :: context
            type(pca_options), intent(in) :: options
            integer(long), value :: rows, columns, count
            real(dp), intent(in) :: table(*)
            real(dp), intent(out), optional :: components(*), variances(*), variance_ratios(*), &
                                               mean(*), scale(*), scores(*)
        end function

        integer(c_int) function c_minimize(context, options, objective, data, count, point, value, &
                                           evaluations) bind(c, name="distcompute_minimize")
            import
            type(c_ptr), value :: context, data
            type(minimize_options), intent(in) :: options
            type(c_funptr), value :: objective
            integer(long), value :: count
            real(dp), intent(inout) :: point(*)
            real(dp), intent(out), optional :: value
            integer(long), intent(inout) :: evaluations
        end function
    end interface

contains

    function text_at(address) result(text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        text = ""
        if (.not. c_associated(address)) return
        call c_f_pointer(address, letters, [strlen(address)])
        text = transfer(letters, repeat(" ", size(letters)))
    end function

    function distcompute_version() result(text)
        character(:), allocatable :: text
        text = text_at(c_version())
    end function

    ! Without a communicator, it never calls MPI. With mpi_f08, pass communicator%mpi_val.
    integer function distcompute_create(context, communicator, device, threads, memory, &
                                        gpu_memory, card) result(status)
        type(distcompute_context), intent(out) :: context
        integer, intent(in), optional :: communicator, device, threads, card
        integer(long), intent(in), optional :: memory, gpu_memory
        type(context_options) :: options
        options%size = c_sizeof(options)
        if (present(device)) options%device = int(device, c_int32_t)
        if (present(threads)) options%threads = int(threads, c_int32_t)
        if (present(memory)) options%memory = memory
        if (present(gpu_memory)) options%gpu_memory = gpu_memory
        if (present(card)) options%has_card = 1
        if (present(card)) options%card = int(card, c_int32_t)
        if (present(communicator)) then
            status = c_create_mpi(int(communicator, c_int), options, context%handle)
        else
            status = c_create(options, context%handle)
        end if
    end function

    subroutine distcompute_destroy(context)
        type(distcompute_context), intent(inout) :: context
        call c_destroy(context%handle)
        context%handle = c_null_ptr
    end subroutine

    function distcompute_message(context) result(text)
        type(distcompute_context), intent(in) :: context
        character(:), allocatable :: text
        text = text_at(c_message(context%handle))
    end function

    function distcompute_warnings(context) result(text)
        type(distcompute_context), intent(in) :: context
        character(:), allocatable :: text
        text = text_at(c_warnings(context%handle))
    end function

    subroutine distcompute_interrupt(context)
        type(distcompute_context), intent(in) :: context
        call c_interrupt(context%handle)
    end subroutine

    ! Makes C's strings. Blanks at the end of an argument are dropped.
    subroutine spell(arguments, letters, words)
        character(*), intent(in) :: arguments(:)
        character(kind=c_char), intent(out), target :: letters(:, :)
        type(c_ptr), intent(out) :: words(:)
        integer :: i
        do i = 1, size(arguments)
            letters(:len_trim(arguments(i)) + 1, i) = &
                transfer(trim(arguments(i))//c_null_char, c_null_char, len_trim(arguments(i)) + 1)
            words(i) = c_loc(letters(1, i))
        end do
    end subroutine

    integer function distcompute_run(context, arguments, record) result(status)
        type(distcompute_context), intent(in) :: context
        character(*), intent(in) :: arguments(:)
        character(:), allocatable, intent(out), optional :: record
        character(kind=c_char), target :: letters(len(arguments) + 1, size(arguments))
        type(c_ptr) :: words(size(arguments)), text
        call spell(arguments, letters, words)
        status = c_run(context%handle, size(arguments, kind=c_int), words, text)
        if (present(record)) record = text_at(text)
    end function

    ! position and acceleration are (3, bodies). A G or theta of 0 is refused, as -1.
    integer function distcompute_gravity(context, mass, position, acceleration, potential, G, &
                                         softening, softenings, method, theta, precision) &
        result(status)
        type(distcompute_context), intent(in) :: context
        real(dp), intent(in), contiguous :: mass(:), position(:, :)
        real(dp), intent(out), contiguous, optional :: acceleration(:, :), potential(:)
        real(dp), intent(in), optional :: G, softening, theta
        real(dp), intent(in), contiguous, optional, target :: softenings(:)
        integer, intent(in), optional :: method, precision
        type(gravity_options) :: options
        integer(long) :: count
        logical :: fits
        count = size(mass, kind=long)
        fits = all(shape(position, long) == [3_long, count]) .and. has_length(potential, count) &
               .and. has_shape(acceleration, 3_long, count) .and. has_length(softenings, count)
        options%size = c_sizeof(options)
        if (present(G)) options%G = merge(G, -1.0_dp, abs(G) > 0)
        if (present(softening)) options%softening = softening
        if (present(softenings) .and. fits .and. count > 0) options%softenings = c_loc(softenings)
        if (present(method)) options%method = int(method, c_int32_t)
        if (present(theta)) options%theta = merge(theta, -1.0_dp, abs(theta) > 0)
        if (present(precision)) options%precision = int(precision, c_int32_t)
        status = c_gravity(context%handle, options, merge(count, -1_long, fits), mass, position, &
                           acceleration, potential)
    end function

    ! position and velocity are (3, bodies).
    integer function distcompute_evolve(context, mass, position, velocity, options, softenings, &
                                        record) result(status)
        type(distcompute_context), intent(in) :: context
        real(dp), intent(in), contiguous :: mass(:)
        real(dp), intent(inout), contiguous :: position(:, :), velocity(:, :)
        character(*), intent(in) :: options(:)
        real(dp), intent(in), contiguous, optional :: softenings(:)
        character(:), allocatable, intent(out), optional :: record
        character(kind=c_char), target :: letters(len(options) + 1, size(options))
        type(c_ptr) :: words(size(options)), text
        integer(long) :: count
        logical :: fits
        count = size(mass, kind=long)
        fits = has_shape(position, 3_long, count) .and. has_shape(velocity, 3_long, count) .and. &
               has_length(softenings, count)
        call spell(options, letters, words)
        status = c_evolve(context%handle, merge(count, -1_long, fits), mass, softenings, position, &
                          velocity, size(options, kind=c_int), words, text)
        if (present(record)) record = text_at(text)
    end function

    integer function distcompute_sum(context, values, total) result(status)
        type(distcompute_context), intent(in) :: context
        real(dp), intent(in), contiguous :: values(:)
        real(dp), intent(out) :: total
        status = c_sum(context%handle, size(values, kind=long), values, total)
    end function

    ! c = matmul(a, b). This rank has some columns of a, and some of b; it gets the latter of c.
    integer function distcompute_matmul(context, a, b, c) result(status)
        type(distcompute_context), intent(in) :: context
        real(dp), intent(in), contiguous :: a(:, :), b(:, :)
        real(dp), intent(out), contiguous :: c(:, :)
        logical :: fits
        fits = has_shape(c, size(a, 1, long), size(b, 2, long))
        status = c_matmul(context%handle, merge(size(b, 2, long), -1_long, fits), &
                          size(b, 1, long), size(a, 1, long), b, size(a, 2, long), a, c)
    end function

    ! table is (features, samples), components (features, count), and scores (count, samples).
    integer function distcompute_pca(context, table, count, components, variances, &
                                     variance_ratios, mean, scale, scores, standardize) &
        result(status)
        type(distcompute_context), intent(in) :: context
        real(dp), intent(in), contiguous :: table(:, :)
        integer, intent(in) :: count
        real(dp), intent(out), contiguous, optional :: components(:, :), variances(:), &
                                                       variance_ratios(:), mean(:), scale(:), &
                                                       scores(:, :)
        logical, intent(in), optional :: standardize
        type(pca_options) :: options
        integer(long) :: features, samples, kept
        logical :: fits
        features = size(table, 1, long)
        samples = size(table, 2, long)
        kept = count
        fits = has_shape(components, features, kept) .and. has_length(variances, kept) .and. &
               has_length(variance_ratios, kept) .and. has_length(mean, features) .and. &
               has_length(scale, features) .and. has_shape(scores, kept, samples)
        options%size = c_sizeof(options)
        if (present(standardize)) options%standardize = merge(1, 0, standardize)
        status = c_pca(context%handle, options, merge(samples, -1_long, fits), features, table, &
                       kept, components, variances, variance_ratios, mean, scale, scores)
    end function

    recursive integer function minimize_plain(context, objective, point, value, evaluations, &
                                              max_evaluations, no_gradient) result(status)
        type(distcompute_context), intent(in) :: context
        procedure(distcompute_objective) :: objective
        real(dp), intent(inout), contiguous :: point(:)
        real(dp), intent(out), optional :: value
        integer, intent(out), optional :: evaluations
        integer, intent(in), optional :: max_evaluations
        logical, intent(in), optional :: no_gradient
        type(objective_holder) :: holder
        holder%plain => objective
        status = search(context, holder, point, value, evaluations, max_evaluations, no_gradient)
    end function

    recursive integer function minimize_with_data(context, objective, data, point, value, &
                                                  evaluations, max_evaluations, no_gradient) &
        result(status)
        type(distcompute_context), intent(in) :: context
        procedure(distcompute_data_objective) :: objective
        class(*), intent(inout), target :: data
        real(dp), intent(inout), contiguous :: point(:)
        real(dp), intent(out), optional :: value
        integer, intent(out), optional :: evaluations
        integer, intent(in), optional :: max_evaluations
        logical, intent(in), optional :: no_gradient
        type(objective_holder) :: holder
        holder%with_data => objective
        holder%data => data
        status = search(context, holder, point, value, evaluations, max_evaluations, no_gradient)
    end function

    recursive integer function search(context, holder, point, value, evaluations, max_evaluations, &
                                      no_gradient) result(status)
        type(distcompute_context), intent(in) :: context
        type(objective_holder), intent(inout), target :: holder
        real(dp), intent(inout), contiguous :: point(:)
        real(dp), intent(out), optional :: value
        integer, intent(out), optional :: evaluations
        integer, intent(in), optional :: max_evaluations
        logical, intent(in), optional :: no_gradient
        type(minimize_options) :: options
        integer(long) :: made
        made = 0
        options%size = c_sizeof(options)
        if (present(max_evaluations)) options%max_evaluations = max_evaluations
        if (present(no_gradient)) options%no_gradient = merge(1, 0, no_gradient)
        status = c_minimize(context%handle, options, c_funloc(call_objective), c_loc(holder), &
                            size(point, kind=long), point, value, made)
        if (present(evaluations)) evaluations = int(made)
    end function

    recursive integer(c_int) function call_objective(data, count, point, value, gradient) &
        bind(c, name="")
        type(c_ptr), value :: data
        integer(long), value :: count
        real(dp), intent(in) :: point(count)
        real(dp), intent(inout) :: value
        real(dp), intent(inout), optional :: gradient(count)
        type(objective_holder), pointer :: holder
        real(dp) :: none(0)
        call c_f_pointer(data, holder)
        if (present(gradient)) then
            call_objective = evaluate(holder, point, value, gradient)
        else
            call_objective = evaluate(holder, point, value, none)
        end if
    end function

    recursive integer(c_int) function evaluate(holder, point, value, gradient)
        type(objective_holder), intent(inout) :: holder
        real(dp), intent(in) :: point(:)
        real(dp), intent(inout) :: value, gradient(:)
        if (associated(holder%plain)) then
            evaluate = int(holder%plain(point, value, gradient), c_int)
        else
            evaluate = int(holder%with_data(holder%data, point, value, gradient), c_int)
        end if
    end function

    pure logical function has_length(array, length)
        real(dp), intent(in), optional :: array(:)
        integer(long), intent(in) :: length
        has_length = .true.
        if (present(array)) has_length = size(array, kind=long) == length
    end function

    pure logical function has_shape(array, rows, columns)
        real(dp), intent(in), optional :: array(:, :)
        integer(long), intent(in) :: rows, columns
        has_shape = .true.
        if (present(array)) has_shape = all(shape(array, long) == [rows, columns])
    end function
end module
