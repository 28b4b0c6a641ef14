/* The models that give a row a label: those of kmeans and svm. */
#pragma once

#include "learn/classifier.h"
#include "learn/commands/learning.h"

typedef struct {
    dc_classifier *classifier;
    dc_scaling scaling;
    const char **names; /* of the classes */
    const char *formula;
    double gamma;
    const char *label; /* the column that held the classes: its name, or else its number */
} dc_class_model;

dc_status dc_classifier_save(dc_learning *learning, dc_class_model *model);

/* The command project, for such a model. */
dc_status dc_project_clusters(dc_learning *learning, json_t *description);
dc_status dc_project_classes(dc_learning *learning, json_t *description);
