#include "io/xdmf.h"

#include "base/words.h"
#include "io/shared_file.h"

#include <inttypes.h>
#include <string.h>

bool dc_wants_xdmf(const char *path) {
    return dc_has_extension(path, ".h5") || dc_has_extension(path, ".hdf5");
}

dc_path dc_xdmf_path(const char *path) {
    return dc_path_printf("%.*s.xdmf", (int)(strrchr(path, '.') - path), path);
}

dc_status dc_xdmf_save(dc_team *team, const char *path, const dc_shape *shape,
                       dc_precision precision, const double *spacing, double time) {
    /* A 2-D field is one plane of a 3-D mesh: readers put 2-D meshes in differing planes. */
    const bool flat = shape->dimensions == 2;
    char extents[96] = "", lengths[128] = "", text[4096] = "";
    for (int axis = -flat; axis < shape->dimensions; axis++) {
        dc_append(extents, sizeof extents, " %" PRId64, axis < 0 ? 1 : shape->extent[axis]);
        dc_append(lengths, sizeof lengths, " %s", dc_say_real(spacing[axis < 0 ? 0 : axis]).text);
    }
    dc_append(text, sizeof text,
              "<?xml version=\"1.0\"?>\n"
              "<Xdmf Version=\"2.0\">\n"
              " <Domain>\n"
              "  <Grid Name=\"field\" GridType=\"Uniform\">\n");
    if (!isnan(time))
        dc_append(text, sizeof text, "   <Time Value=\"%s\"/>\n", dc_say_real(time).text);
    dc_append(text, sizeof text,
              "   <Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"%s\"/>\n"
              "   <Geometry GeometryType=\"ORIGIN_DXDYDZ\">\n"
              "    <DataItem Format=\"XML\" Precision=\"8\" Dimensions=\"3\">0 0 0</DataItem>\n"
              "    <DataItem Format=\"XML\" Precision=\"8\" Dimensions=\"3\">%s</DataItem>\n"
              "   </Geometry>\n"
              "   <Attribute Name=\"u\" Center=\"Node\">\n"
              "    <DataItem Format=\"HDF\" Precision=\"%d\" Dimensions=\"%s\">",
              extents + 1, lengths + 1, (int)dc_real_bytes(precision), extents + 1);
    for (const char *at = dc_name_of(path); *at; at++)
        dc_append(text, sizeof text, "%s", dc_say_escaped(*at, "<>&").text);
    dc_append(text, sizeof text,
              ":/data</DataItem>\n"
              "   </Attribute>\n"
              "  </Grid>\n"
              " </Domain>\n"
              "</Xdmf>\n");
    return dc_shared_save(team, dc_xdmf_path(path).text, text, (int64_t)strlen(text));
}
